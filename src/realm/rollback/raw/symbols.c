/* What a kept boot asks of the engine that takes a macro, or a field that not every version has. */

#include <php.h>

bool phasync_has_run(const zend_op_array *code)
{
	return ZEND_MAP_PTR(code->run_time_cache) && RUN_TIME_CACHE(code);
}

zend_string *phasync_frameless_name(const zend_op *instruction)
{
#if PHP_VERSION_ID >= 80400
	return ZEND_FLF_FUNC(instruction)->common.function_name;
#else
	return ZSTR_EMPTY_ALLOC();
#endif
}

size_t phasync_arena_size(void)
{
	size_t size = 0;
	for (zend_arena *block = CG(arena); block; block = block->prev) {
		size += block->end - (char *) block;
	}
	return size;
}

/* False unless the constant is there, and both values are floats. */
bool phasync_redefine(const char *name, size_t length, zval *value)
{
	zend_constant *constant = zend_hash_str_find_ptr(EG(zend_constants), name, length);
	if (!constant || Z_TYPE(constant->value) != IS_DOUBLE || Z_TYPE_P(value) != IS_DOUBLE) {
		return false;
	}
	Z_DVAL(constant->value) = Z_DVAL_P(value);
	return true;
}
