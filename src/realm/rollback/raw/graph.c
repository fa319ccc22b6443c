/* The properties that an object has beside those that its class declares. */

#include <php.h>

/* Null if it has none. */
HashTable *phasync_undeclared_copy(zend_object *object)
{
	HashTable *copy = NULL;
	if (!object->properties) {
		return NULL;
	}
	zend_ulong index;
	zend_string *name;
	zval *value;
	ZEND_HASH_FOREACH_KEY_VAL(object->properties, index, name, value) {
		if (Z_TYPE_P(value) != IS_INDIRECT) {
			if (Z_ISREF_P(value) && Z_REFCOUNT_P(value) == 1) {
				ZVAL_UNREF(value);
			}
			copy = copy ? copy : zend_new_array(0);
			Z_TRY_ADDREF_P(value);
			name ? zend_hash_add_new(copy, name, value) : zend_hash_index_add_new(copy, index, value);
		}
	} ZEND_HASH_FOREACH_END();
	return copy;
}

static bool is_as_saved(HashTable *properties, HashTable *saved)
{
	uint32_t count = 0, saved_count = saved ? zend_hash_num_elements(saved) : 0;
	zend_string *name;
	zval *value;
	if (properties) {
		ZEND_HASH_FOREACH_STR_KEY_VAL(properties, name, value) {
			if (Z_TYPE_P(value) != IS_INDIRECT) {
				Bucket *was = count < saved_count && !HT_IS_PACKED(saved) ? &saved->arData[count++] : NULL;
				if (!was || was->key != name || Z_TYPE_INFO(was->val) != Z_TYPE_INFO_P(value) || Z_LVAL(was->val) != Z_LVAL_P(value)) {
					return false;
				}
			}
		} ZEND_HASH_FOREACH_END();
	}
	return count == saved_count;
}

/* Gives the table that it had in `displaced`. False if nothing differed. */
bool phasync_undeclared_restore(zend_object *object, HashTable *saved, zval *displaced)
{
	if (is_as_saved(object->properties, saved)) {
		/* A declared one may be unset again, and the table's count must not include that. */
		if (object->properties && object->ce->default_properties_count) {
			HT_FLAGS(object->properties) |= HASH_FLAG_HAS_EMPTY_IND;
		}
		return false;
	}
	if (object->properties && !(GC_FLAGS(object->properties) & IS_ARRAY_IMMUTABLE)) {
		ZVAL_ARR(displaced, object->properties);
	}
	object->properties = NULL;
	if (saved) {
		zend_hash_merge(zend_std_get_properties(object), saved, zval_add_ref, true);
	}
	return true;
}

/* Null for an untyped one. */
zend_property_info *phasync_typed_property(zend_object *object, int index)
{
	zend_property_info *property = object->ce->properties_info_table[index];
	return property && ZEND_TYPE_IS_SET(property->type) ? property : NULL;
}

/* Whether all its state is in its properties. */
bool phasync_object_is_plain(zend_object *object)
{
#if PHP_VERSION_ID >= 80400
	if (zend_object_is_lazy(object)) {
		return false;
	}
#endif
	return object->handlers->offset == 0 && object->handlers->free_obj == zend_object_std_dtor;
}

/* A reference that nothing shares would become a real one by being held. */
void phasync_unwrap_lone_reference(zval *value, zend_property_info *property)
{
	if (Z_ISREF_P(value) && Z_REFCOUNT_P(value) == 1) {
		if (property) {
			ZEND_REF_DEL_TYPE_SOURCE(Z_REF_P(value), property);
		}
		ZVAL_UNREF(value);
	}
}
