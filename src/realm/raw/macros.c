/* The macros and inline functions of PHP that realms use. */

#include <php.h>
#include <zend_observer.h>

_Static_assert(_ZEND_TYPE_LIST_BIT == 1 << 22, "mentions.rs spells it out");

zend_arena *phasync_arena_new(size_t size)
{
	return zend_arena_create(size);
}

void phasync_arena_free(zend_arena *arena)
{
	zend_arena_destroy(arena);
}

void phasync_release_table(HashTable *table)
{
	zend_hash_release(table);
}

void phasync_forget_class(zend_string *name)
{
	ZSTR_SET_CE_CACHE(name, NULL);
}

void phasync_execute_among_globals(zend_op_array *script, zval *result)
{
	uint32_t kind = ZEND_CALL_TOP_CODE | ZEND_CALL_HAS_SYMBOL_TABLE;
	zend_execute_data *frame = zend_vm_stack_push_call_frame(kind, (zend_function *) script, 0, NULL);
	frame->symbol_table = &EG(symbol_table);
	zend_init_code_execute_data(frame, script, result);
	ZEND_OBSERVER_FCALL_BEGIN(frame);
	zend_execute_ex(frame);
	zend_vm_stack_free_call_frame(frame);
}

#if PHP_VERSION_ID >= 80400
zend_string *phasync_frameless_name(const zend_op *instruction)
{
	return ZEND_FLF_FUNC(instruction)->common.function_name;
}

bool phasync_is_lazy(zend_object *object)
{
	return zend_object_is_lazy(object);
}
#endif
