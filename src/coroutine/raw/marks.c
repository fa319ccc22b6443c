/* What marks.rs and locals.rs need the engine's macros for. */

#include <php.h>
#include <zend_fibers.h>

/* From PHP 8.3, the bits of an object's guard that are marks. */
#if PHP_VERSION_ID >= 80300
const uint32_t phasync_marks_in_guard = ~ZEND_GUARD_PROPERTY_MASK;
#else
const uint32_t phasync_marks_in_guard = 0;
#endif

/* Shows `found` the flags of each class constant that may be in the middle of being evaluated. */
void phasync_each_constant_flags(void (*found)(void *, uint32_t *), void *argument)
{
	zend_class_entry *class;
	zend_class_constant *constant;
	ZEND_HASH_FOREACH_PTR(EG(class_table), class) {
		if (class->type == ZEND_USER_CLASS && (class->ce_flags & ZEND_ACC_HAS_AST_CONSTANTS)) {
			HashTable *constants = &class->constants_table;
			if (ZEND_MAP_PTR(class->mutable_data)) {
				zend_class_mutable_data *own = ZEND_MAP_PTR_GET_IMM(class->mutable_data);
				constants = own && own->constants_table ? own->constants_table : constants;
			}
			ZEND_HASH_FOREACH_PTR(constants, constant) {
				found(argument, &Z_CONSTANT_FLAGS(constant->value));
			} ZEND_HASH_FOREACH_END();
		}
	} ZEND_HASH_FOREACH_END();
}

/* Where the native stack of the running Fiber ends. Zend/zend_fibers.c keeps the type to itself. */
void *phasync_stack_end(void)
{
	struct { char *start; size_t size; } *stack = (void *) EG(current_fiber_context)->stack;
	return stack->start + stack->size;
}
