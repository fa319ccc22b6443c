/* Strings, arrays, objects and streams, as the engine's macros make and read them. */

#include <php.h>
#include <zend_fibers.h>

/* Returns where its bytes go. */
char *phasync_new_string(size_t length, zval *result)
{
	if (length == 0) {
		ZVAL_EMPTY_STRING(result);
	} else {
		ZVAL_NEW_STR(result, zend_string_alloc(length, false));
		Z_STRVAL_P(result)[length] = '\0';
	}
	return Z_STRVAL_P(result);
}

zend_property_info *phasync_declared_property(zend_class_entry *class, const char *name, size_t length)
{
	zend_property_info *property = zend_hash_str_find_ptr(&class->properties_info, name, length);
	if (!property || class->create_object || (property->flags & ZEND_ACC_STATIC) || !ZEND_TYPE_IS_SET(property->type)) {
		return NULL;
	}
#if PHP_VERSION_ID >= 80400
	if (property->hooks) {
		return NULL;
	}
#endif
	return Z_ISUNDEF(class->default_properties_table[OBJ_PROP_TO_NUM(property->offset)]) ? property : NULL;
}

/* The class has had an object before, so it can have another. */
zend_object *phasync_instantiate(zend_class_entry *class, zend_property_info **properties, zval *values, uint32_t count)
{
	zend_object *object = zend_objects_new(class);
	object_properties_init(object, class);
	for (uint32_t i = 0; i < count; i++) {
		zend_property_info *property = properties[i];
		if (!ZEND_TYPE_CONTAINS_CODE(property->type, Z_TYPE(values[i])) && !zend_verify_property_type(property, &values[i], true)) {
			while (i < count) {
				zval_ptr_dtor_nogc(&values[i++]);
			}
			zend_object_store_ctor_failed(object);
			OBJ_RELEASE(object);
			return NULL;
		}
		ZVAL_COPY_VALUE(OBJ_PROP(object, property->offset), &values[i]);
		Z_PROP_FLAG_P(OBJ_PROP(object, property->offset)) = 0;
	}
	return object;
}

void phasync_stream_of(int fd, zval *result)
{
	php_stream_to_zval(php_stream_fopen_from_fd(fd, "r", NULL), result);
}

/* Who could tell the running Fiber again: its references, or -1 if a WeakMap or WeakReference has it. */
int phasync_fiber_holders(void)
{
	zend_object *fiber = (zend_object *) EG(active_fiber);
	return !fiber ? 0 : (GC_FLAGS(fiber) & IS_OBJ_WEAKLY_REFERENCED) ? -1 : (int) GC_REFCOUNT(fiber);
}
