/* The engine's macros and inline functions, which the bindings lack. */

#include <php.h>
#include <zend_attributes.h>
#include <zend_exceptions.h>
#include <zend_fibers.h>
#include <zend_generators.h>
#if PHP_VERSION_ID < 80300
# include <ext/standard/hrtime.h>
#else
# include <zend_hrtime.h>
#endif

/* ---- Values ---- */

bool phasync_parse_float(zval *argument, uint32_t number, double *value)
{
	return zend_parse_arg_double(argument, value, NULL, false, number);
}

bool phasync_parse_string(zval *argument, uint32_t number, zend_string **value)
{
	return zend_parse_arg_str(argument, value, false, number);
}

bool phasync_parse_int(zval *argument, uint32_t number, zend_long *value)
{
	return zend_parse_arg_long(argument, value, NULL, false, number);
}

zend_long phasync_to_int(zval *value)
{
	return zval_get_long(value);
}

zend_string *phasync_new_string(size_t length)
{
	return zend_string_alloc(length, false);
}

void phasync_release(zend_object *object)
{
	OBJ_RELEASE(object);
}

bool phasync_is_instance(zend_object *object, zend_class_entry *class)
{
	return instanceof_function(object->ce, class);
}

void phasync_assign_reference(zval *reference, zval *value)
{
	ZEND_TRY_ASSIGN_REF_COPY(reference, value);
}

void phasync_separate_array(zval *array)
{
	SEPARATE_ARRAY(array);
}

void phasync_stream_of(int fd, zval *result)
{
	php_stream_to_zval(php_stream_fopen_from_fd(fd, "r", NULL), result);
}

/* ---- Attributes ---- */

bool phasync_has_attribute(HashTable *attributes, const char *lowercase, size_t length)
{
	return zend_get_attribute_str(attributes, lowercase, length) != NULL;
}

void phasync_make_attribute(zend_class_entry *class, bool for_classes)
{
	zend_internal_attribute_register(class,
		for_classes ? ZEND_ATTRIBUTE_TARGET_CLASS : ZEND_ATTRIBUTE_TARGET_FUNCTION | ZEND_ATTRIBUTE_TARGET_METHOD);
}

/* ---- Frames and opcodes ---- */

zend_execute_data *phasync_push_frame(uint32_t flags, zend_function *function, uint32_t count, void *this)
{
	return zend_vm_stack_push_call_frame(flags, function, count, this);
}

void phasync_pop_frame(zend_execute_data *frame)
{
	zend_vm_stack_free_args(frame);
	zend_vm_stack_free_call_frame(frame);
}

void phasync_rethrow(zend_execute_data *frame)
{
	zend_rethrow_exception(frame);
}

bool phasync_generator_is_closing(zend_execute_data *frame)
{
	return ((zend_generator *) frame->return_value)->flags & ZEND_GENERATOR_FORCED_CLOSE;
}

const zend_op *phasync_jump_target(const zend_op *op, const znode_op *operand)
{
	return OP_JMP_ADDR(op, *operand);
}

zval *phasync_constant(const zend_op *op, const znode_op *operand)
{
	return RT_CONSTANT(op, *operand);
}

void phasync_raise_interrupt(void)
{
	zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
}

/* ---- Fibers ---- */

zend_vm_stack phasync_new_vm_stack(void)
{
	return zend_vm_stack_new_page(ZEND_FIBER_VM_STACK_SIZE, NULL);
}

void phasync_set_stack_limit(zend_fiber_stack *stack)
{
#ifdef ZEND_CHECK_STACK_LIMIT
	EG(stack_base) = zend_fiber_stack_base(stack);
	EG(stack_limit) = zend_fiber_stack_limit(stack);
#endif
}

uint64_t phasync_now(void)
{
#if PHP_VERSION_ID < 80300
	return php_hrtime_current();
#else
	return zend_hrtime();
#endif
}

/* Stable Rust has no prefetch for arm64. */
void phasync_prefetch(uintptr_t from, uintptr_t to)
{
	for (; from < to; from += 64) {
		__builtin_prefetch((void *) from);
	}
}
