/* Frames, opcodes and the interrupt flag: what the engine offers as macros or inline functions. */

#include <php.h>
#include <zend_attributes.h>
#include <zend_fibers.h>
#include <zend_generators.h>
#include <zend_observer.h>

void phasync_raise_interrupt(void)
{
	zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
}

bool phasync_switch_blocked(void)
{
	return zend_fiber_switch_blocked();
}

bool phasync_in_autoload(void)
{
	return EG(in_autoload) && zend_hash_num_elements(EG(in_autoload)) > 0;
}

bool phasync_execute_is_overridden(void)
{
	return zend_execute_ex != execute_ex;
}

void phasync_observe_switches(void (*observer)(zend_fiber_context *, zend_fiber_context *))
{
	zend_observer_fiber_switch_register(observer);
}

bool phasync_context_is_dead(zend_fiber_context *context)
{
	return context->status == ZEND_FIBER_STATUS_DEAD;
}

static void prefetch(uintptr_t from, uintptr_t to)
{
	for (; from < to; from += 64) {
		__builtin_prefetch((void *) from);
	}
}

/* A prefetch cannot fault, so the bounds need only be about right. */
void phasync_prefetch_stacks(zend_fiber_context *context)
{
	if (context->kind != zend_ce_fiber || context->status != ZEND_FIBER_STATUS_SUSPENDED) {
		return;
	}
	zend_fiber *fiber = zend_fiber_from_context(context);
	uintptr_t native = (uintptr_t) context->handle;
	uintptr_t bottom = (uintptr_t) fiber->stack_bottom, top = (uintptr_t) fiber->execute_data + 128;
	prefetch(native, MIN(native + 4096, ZEND_MM_ALIGNED_SIZE_EX(native + 1, 4096)));
	prefetch(top - bottom < 2048 ? bottom : top - 1024, top);
}

zend_execute_data *phasync_fiber_bottom(void)
{
	return EG(active_fiber) ? EG(active_fiber)->stack_bottom : NULL;
}

bool phasync_fiber_is_closing(void)
{
	return EG(active_fiber) && (EG(active_fiber)->flags & ZEND_FIBER_FLAG_DESTROYED);
}

bool phasync_generator_is_closing(zend_execute_data *frame)
{
	return ((zend_generator *) frame->return_value)->flags & ZEND_GENERATOR_FORCED_CLOSE;
}

bool phasync_has_attribute(HashTable *attributes, const char *lowercase, size_t length)
{
	return zend_get_attribute_str(attributes, lowercase, length) != NULL;
}

const zend_op *phasync_jump_target(const zend_op *op)
{
	switch (op->opcode) {
		case ZEND_JMP:
			return OP_JMP_ADDR(op, op->op1);
		case ZEND_JMPZ:
		case ZEND_JMPNZ:
			/* `do { } while (false)` is no loop. */
			if (op->op1_type == IS_CONST && zend_is_true(RT_CONSTANT(op, op->op1)) == (op->opcode == ZEND_JMPZ)) {
				return NULL;
			}
			return OP_JMP_ADDR(op, op->op2);
		default:
			return NULL;
	}
}

/*
 * zend_call_function() serves the flag too, in the middle of its caller's opcode. It has not yet
 * freed the frame that it made, so that frame is found above all that `frame` accounts for.
 * Stale bytes can give a false yes, which only puts a preemption off.
 */
bool phasync_is_mid_opcode(zend_execute_data *frame)
{
	zend_execute_data *top = frame;
	while (top && !(top->func && ZEND_USER_CODE(top->func->type) && top->call)
			&& (!top->func || (ZEND_CALL_INFO(top) & ZEND_CALL_GENERATOR))) {
		top = top->prev_execute_data;
	}
	if (top && ZEND_USER_CODE(top->func->type) && top->call) {
		top = top->call;
	}
	zval *slot = ZEND_VM_STACK_ELEMENTS(EG(vm_stack));
	if ((zval *) top >= slot && (zval *) top < EG(vm_stack_top)) {
		slot = (zval *) top + ZEND_CALL_FRAME_SLOT
			+ (ZEND_USER_CODE(top->func->type) ? top->func->op_array.last_var + top->func->op_array.T : 0);
	}
	for (; slot + ZEND_CALL_FRAME_SLOT <= EG(vm_stack_top); slot++) {
		zend_execute_data *candidate = (zend_execute_data *) slot;
		if (candidate->prev_execute_data == frame && (ZEND_CALL_INFO(candidate) & ZEND_CALL_TOP)) {
			return true;
		}
	}
	return false;
}

/*
 * Has the engine call `returned` when it frees `frame`. Every way out of a frame frees its table
 * of extra named arguments. This table's one bucket is undefined, so backtraces and the collector
 * pass over it, but it counts as an element, so the table's destructor is called for it.
 */
void phasync_on_return(zend_execute_data *frame, dtor_func_t returned)
{
	if (ZEND_CALL_INFO(frame) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS) {
		return;
	}
	HashTable *table = zend_new_array(1);
	zval null;
	ZVAL_NULL(&null);
	ZVAL_UNDEF(zend_hash_add_new(table, ZSTR_EMPTY_ALLOC(), &null));
	table->pDestructor = returned;
	frame->extra_named_params = table;
	ZEND_ADD_CALL_FLAG(frame, ZEND_CALL_HAS_EXTRA_NAMED_PARAMS);
}

zend_constant *phasync_register_flag(const char *name, size_t length, const char *key, int module)
{
	zend_register_bool_constant(name, length, false, CONST_PERSISTENT, module);
	return zend_hash_str_find_ptr(EG(zend_constants), key, length);
}

/* Where `frame` caches the constant that `op` fetches, if `op` fetches the one called `name`. */
void **phasync_constant_slot(zend_execute_data *frame, const zend_op *op, const char *name, size_t length)
{
	if (op->opcode != ZEND_FETCH_CONSTANT || !zend_string_equals_cstr(Z_STR_P(RT_CONSTANT(op, op->op2)), name, length)) {
		return NULL;
	}
	return (void **) ((char *) frame->run_time_cache + op->extended_value);
}
