/* Frames, opcodes and the interrupt flag: what the engine offers as macros or inline functions. */

#include <php.h>
#include <zend_attributes.h>
#include <zend_fibers.h>
#include <zend_generators.h>

void phasync_raise_interrupt(void)
{
	zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
}

bool phasync_execute_is_overridden(void)
{
	return zend_execute_ex != execute_ex;
}

/* False unless `context` is a suspended Fiber's. */
bool phasync_fiber_stacks(zend_fiber_context *context, void *stacks[3])
{
	if (context->kind != zend_ce_fiber || context->status != ZEND_FIBER_STATUS_SUSPENDED) {
		return false;
	}
	stacks[0] = context->handle;
	stacks[1] = zend_fiber_from_context(context)->stack_bottom;
	stacks[2] = zend_fiber_from_context(context)->execute_data;
	return true;
}

void phasync_prefetch(uintptr_t from, uintptr_t to)
{
	for (; from < to; from += 64) {
		__builtin_prefetch((void *) from);
	}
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

/* For ZEND_JMP, ZEND_JMPZ and ZEND_JMPNZ. */
const zend_op *phasync_jump_target(const zend_op *op)
{
	return op->opcode == ZEND_JMP ? OP_JMP_ADDR(op, op->op1) : OP_JMP_ADDR(op, op->op2);
}

bool phasync_has_constant_condition(const zend_op *op, bool *is_true)
{
	*is_true = op->op1_type == IS_CONST && zend_is_true(RT_CONSTANT(op, op->op1));
	return op->op1_type == IS_CONST;
}

const zval *phasync_second_constant(const zend_op *op)
{
	return RT_CONSTANT(op, op->op2);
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

zend_constant *phasync_register_flag(const char *name, size_t length, int module)
{
	zend_register_bool_constant(name, length, false, CONST_PERSISTENT, module);
	return zend_hash_str_find_ptr(EG(zend_constants), name, length);
}

static void (*frame_left)(bool is_exit);

static void leave(zval *mark)
{
	HashTable *named = Z_PTR_P(mark);
	bool is_exit = ((Bucket *) mark)->h;
	if (named) {
		zend_array_release(named);
	}
	frame_left(is_exit);
}

/* Has `left` called as the engine frees `frame`. See phasync_on_return(); this also keeps the table that it had. */
void phasync_on_leave(zend_execute_data *frame, bool is_exit, void (*left)(bool))
{
	HashTable *table = zend_new_array(1);
	zend_hash_real_init_mixed(table);
	zend_hash_index_add_new_ptr(table, is_exit, table);
	zval *mark = &table->arData->val;
	Z_PTR_P(mark) = ZEND_CALL_INFO(frame) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS ? frame->extra_named_params : NULL;
	ZVAL_UNDEF(mark);
	table->pDestructor = leave;
	frame_left = left;
	frame->extra_named_params = table;
	ZEND_ADD_CALL_FLAG(frame, ZEND_CALL_HAS_EXTRA_NAMED_PARAMS);
}
