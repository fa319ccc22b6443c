/* What functions and classes hold for one request, which is reached through the macros of the map. */

#include <php.h>

typedef void (*found_table)(void *, HashTable *);

/* Shows `found` its table of static variables, if that has been made. */
void phasync_function_statics(zend_function *function, bool is_taking, found_table found, void *argument)
{
	zend_op_array *code = &function->op_array;
	HashTable *table = code->type == ZEND_USER_FUNCTION && code->static_variables ? ZEND_MAP_PTR_GET(code->static_variables_ptr) : NULL;
	if (table) {
		found(argument, table);
		if (is_taking) {
			ZEND_MAP_PTR_SET(code->static_variables_ptr, NULL);
		}
	}
}

void phasync_method_statics(zend_class_entry *class, bool is_taking, found_table found, void *argument)
{
	if (!(class->ce_flags & ZEND_HAS_STATIC_IN_METHODS)) {
		return;
	}
	zend_function *method;
	ZEND_HASH_MAP_FOREACH_PTR(&class->function_table, method) {
		phasync_function_statics(method, is_taking, found, argument);
	} ZEND_HASH_FOREACH_END();
#if PHP_VERSION_ID >= 80400
	zend_property_info *property;
	ZEND_HASH_MAP_FOREACH_PTR(&class->properties_info, property) {
		for (int kind = 0; property->hooks && kind < ZEND_PROPERTY_HOOK_COUNT; kind++) {
			if (property->hooks[kind]) {
				phasync_function_statics(property->hooks[kind], is_taking, found, argument);
			}
		}
	} ZEND_HASH_FOREACH_END();
#endif
}

zval *phasync_static_properties(zend_class_entry *class)
{
	return class->default_static_members_count ? CE_STATIC_MEMBERS(class) : NULL;
}

bool phasync_class_has_values(zend_class_entry *class)
{
	return class->default_static_members_count || ZEND_MAP_PTR(class->mutable_data) || (class->ce_flags & ZEND_HAS_STATIC_IN_METHODS);
}

static void release(zval *value)
{
	zval_ptr_dtor(value);
	ZVAL_UNDEF(value);
}

/* Its static properties, and the constants and defaults that may have become objects. */
void phasync_release_class_values(zend_class_entry *class)
{
	if (class->default_static_members_count) {
		zend_cleanup_internal_class_data(class);
	}
	if (ZEND_MAP_PTR(class->mutable_data)) {
		zend_cleanup_mutable_class_data(class);
	} else if (class->type == ZEND_USER_CLASS && !(class->ce_flags & ZEND_ACC_IMMUTABLE)) {
		zend_class_constant *constant;
		ZEND_HASH_MAP_FOREACH_PTR(&class->constants_table, constant) {
			if (constant->ce == class) {
				release(&constant->value);
			}
		} ZEND_HASH_FOREACH_END();
		for (int i = 0; class->default_properties_table && i < class->default_properties_count; i++) {
			release(&class->default_properties_table[i]);
		}
	}
	if (class->type == ZEND_USER_CLASS && class->backed_enum_table) {
		zend_hash_release(class->backed_enum_table);
		class->backed_enum_table = NULL;
	}
}
