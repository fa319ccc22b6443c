/* The marks by which the engine detects recursion. Each is a bit in the value, the guard or the constant itself. */

#include <php.h>
#include <zend_fibers.h>

/* Gets each word whose `bits` have been cleared, and the array or object that it is in, if that needs holding. */
typedef struct {
	void (*lifted)(void *marks, uint32_t *word, uint32_t bits, zval *holder);
	void *marks;
} collector;

static bool lift(collector *to, uint32_t *word, uint32_t mask, zval *holder)
{
	uint32_t bits = *word & mask;
	if (bits) {
		*word &= ~bits;
		to->lifted(to->marks, word, bits, holder);
	}
	return bits;
}

static zval *guard_of(zend_object *object)
{
	return object->ce->ce_flags & ZEND_ACC_USE_GUARDS ? object->properties_table + object->ce->default_properties_count : NULL;
}

static bool lift_array(collector *to, HashTable *array)
{
	zval holder;
	ZVAL_ARR(&holder, array);
	return !(GC_FLAGS(array) & GC_IMMUTABLE) && lift(to, &GC_TYPE_INFO(array), GC_PROTECTED, &holder);
}

bool phasync_lift_marks(collector *to, zval *value, int leeway);

static void lift_storage(collector *to, zend_object *object)
{
	zval *held;
	int count;
	object->handlers->get_gc(object, &held, &count);
	for (int index = 0; index < count; index++) {
		/* All objects share one place for such a list. */
		if (phasync_lift_marks(to, &held[index], -1)) {
			object->handlers->get_gc(object, &held, &count);
		}
	}
}

/* Follows the marks from `value` down. It also looks into what has none, `leeway` levels deep. */
bool phasync_lift_marks(collector *to, zval *value, int leeway)
{
	ZVAL_DEINDIRECT(value);
	ZVAL_DEREF(value);
	HashTable *table = NULL;
	bool was_marked = false;
	if (Z_TYPE_P(value) == IS_ARRAY) {
		was_marked = lift_array(to, Z_ARR_P(value));
		table = was_marked || leeway > 0 ? Z_ARR_P(value) : NULL;
	} else if (Z_TYPE_P(value) == IS_OBJECT) {
		zend_object *object = Z_OBJ_P(value);
		was_marked = lift(to, &GC_TYPE_INFO(object), GC_PROTECTED, value);
#if PHP_VERSION_ID >= 80300
		was_marked |= guard_of(object) && lift(to, &Z_GUARD_P(guard_of(object)), ~ZEND_GUARD_PROPERTY_MASK, value);
#endif
		was_marked |= object->properties && lift_array(to, object->properties);
		/* An ArrayObject and its like show a table that is not their own. */
		bool has_storage = object->handlers->get_gc != zend_std_get_gc && leeway >= 0
			&& (object->handlers->get_properties_for || object->handlers->get_properties != zend_std_get_properties);
		if (has_storage) {
			lift_storage(to, object);
		}
		for (int slot = 0; (was_marked || leeway > 0) && slot < object->ce->default_properties_count; slot++) {
			phasync_lift_marks(to, &object->properties_table[slot], was_marked ? 0 : leeway - 1);
		}
		table = was_marked || leeway > 0 ? object->properties : NULL;
	}
	if (table) {
		ZEND_HASH_FOREACH_VAL(table, value) {
			if (Z_REFCOUNTED_P(value)) {
				phasync_lift_marks(to, value, was_marked ? 0 : leeway - 1);
			}
		} ZEND_HASH_FOREACH_END();
	}
	return was_marked;
}

/* The arguments of an internal function, or else the operands of an opcode that compares. */
void phasync_lift_operands(collector *to, zend_execute_data *frame)
{
	if (!ZEND_USER_CODE(frame->func->type)) {
		for (uint32_t number = 1; number <= ZEND_CALL_NUM_ARGS(frame); number++) {
			phasync_lift_marks(to, ZEND_CALL_ARG(frame, number), 1);
		}
		return;
	}
	const zend_op *op = frame->opline;
	switch (op->opcode) {
#if PHP_VERSION_ID >= 80400
		case ZEND_FRAMELESS_ICALL_2: case ZEND_FRAMELESS_ICALL_3:
#endif
		case ZEND_IS_EQUAL: case ZEND_IS_NOT_EQUAL: case ZEND_IS_SMALLER: case ZEND_IS_SMALLER_OR_EQUAL:
		case ZEND_SPACESHIP: case ZEND_CASE:
			if (op->op1_type != IS_CONST) {
				phasync_lift_marks(to, ZEND_CALL_VAR(frame, op->op1.var), 1);
			}
			if (op->op2_type != IS_CONST) {
				phasync_lift_marks(to, ZEND_CALL_VAR(frame, op->op2.var), 1);
			}
	}
}

/* Those against recursion in __get() and its kin. The engine holds the object meanwhile. */
void phasync_lift_guards(collector *to, zend_object *object)
{
	const uint32_t of_properties = 0xf;
	zval *slot = guard_of(object);
	/* The slot has room for one name, and would go to another as soon as it is clear. In a table it is for good. */
	for (int name = 0; slot && name < 2 && Z_TYPE_P(slot) == IS_STRING && (Z_EXTRA_P(slot) & of_properties); name++) {
		zend_get_property_guard(object, ZSTR_CHAR(name));
	}
	if (slot && Z_TYPE_P(slot) == IS_ARRAY) {
		void *guard;
		ZEND_HASH_FOREACH_PTR(Z_ARR_P(slot), guard) {
			lift(to, (uint32_t *) ((uintptr_t) guard & ~1), of_properties, NULL);
		} ZEND_HASH_FOREACH_END();
	}
}

/* Those of class constants whose expressions are being evaluated. */
void phasync_lift_constants(collector *to)
{
	const uint32_t visited = 0x80;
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
				lift(to, &Z_CONSTANT_FLAGS(constant->value), visited, NULL);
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
