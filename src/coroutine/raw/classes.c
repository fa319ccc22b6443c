/* What loading.rs and marks.rs need the engine's map of pointers for. */

#include <php.h>

/* The engine caches a class in its name. */
void phasync_forget_cached_class(zend_class_entry *class)
{
	if (ZSTR_HAS_CE_CACHE(class->name) && ZSTR_VALID_CE_CACHE(class->name)) {
		SET_CE_CACHE(GC_REFCOUNT(class->name), NULL);
	}
}

/* Null unless the class is in shared memory, and has been changed. */
zend_class_mutable_data *phasync_changed_class_data(zend_class_entry *class)
{
	return ZEND_MAP_PTR(class->mutable_data) ? ZEND_MAP_PTR_GET_IMM(class->mutable_data) : NULL;
}
