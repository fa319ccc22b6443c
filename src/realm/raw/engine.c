/* The fields of the engine's globals that a realm has for itself, and the scripts of its request. */

#include <php.h>
#include <php_ticks.h>
#include <zend_observer.h>
#include <ext/standard/basic_functions.h>

#include "exchange.h"

/* A realm that waits has used only a part of its last block. */
#define ARENA_BLOCK (16 * 1024)

size_t phasync_start_map(void **map, size_t *size);

typedef struct {
	void *map;
	size_t map_size, map_last;
	zend_arena *arena;
	HashTable included;
	HashTable *variance_obligations, *unlinked_uses;
	zend_llist open_files, tick_functions, *user_tick_functions;
	zval assert_callback;
	uint32_t rtd_key_counter;
	int ticks_count;
	bool skip_shebang;
} engine;

/* The first of the globals of assert(), which a setting has the address of. */
static zval *assert_callback;

engine *phasync_engine_new(void)
{
	zend_ini_entry *setting = zend_hash_str_find_ptr(EG(ini_directives), ZEND_STRL("assert.active"));
	assert_callback = setting->mh_arg2;
	return pecalloc(1, sizeof(engine), true);
}

void phasync_engine_start(engine *it)
{
	*it = (engine) { .map = it->map, .map_size = it->map_size, .rtd_key_counter = CG(rtd_key_counter) };
	it->map_last = phasync_start_map(&it->map, &it->map_size);
	it->arena = zend_arena_create(ARENA_BLOCK);
	zend_hash_init(&it->included, 8, NULL, NULL, false);
	zend_llist_init(&it->open_files, CG(open_files).size, CG(open_files).dtor, false);
	zend_llist_init(&it->tick_functions, PG(tick_functions).size, NULL, true);
}

void phasync_engine_exchange(engine *it)
{
	/* The words are numbered for the whole process, and each map has them all. */
	size_t last = CG(map_ptr_last);
	EXCHANGE(CG(map_ptr_real_base), it->map);
	EXCHANGE(CG(map_ptr_size), it->map_size);
	EXCHANGE(CG(map_ptr_last), it->map_last);
	CG(map_ptr_base) = ZEND_MAP_PTR_BIASED_BASE(CG(map_ptr_real_base));
	if (last > CG(map_ptr_last)) {
		zend_map_ptr_extend(last);
	}
	EXCHANGE(CG(arena), it->arena);
	EXCHANGE(EG(included_files), it->included);
	EXCHANGE(CG(delayed_variance_obligations), it->variance_obligations);
	EXCHANGE(CG(unlinked_uses), it->unlinked_uses);
	EXCHANGE(CG(open_files), it->open_files);
	EXCHANGE(PG(tick_functions), it->tick_functions);
	EXCHANGE(BG(user_tick_functions), it->user_tick_functions);
	EXCHANGE(*assert_callback, it->assert_callback);
	EXCHANGE(CG(rtd_key_counter), it->rtd_key_counter);
	EXCHANGE(EG(ticks_count), it->ticks_count);
	EXCHANGE(CG(skip_shebang), it->skip_shebang);
}

static void free_table(HashTable *table)
{
	if (table) {
		zend_hash_destroy(table);
		efree(table);
	}
}

/* Frees all but the map and the arena, which it gives. */
zend_arena *phasync_engine_end(engine *it)
{
	zend_hash_destroy(&it->included);
	free_table(it->variance_obligations);
	free_table(it->unlinked_uses);
	zend_llist_destroy(&it->tick_functions);
	return it->arena;
}

void phasync_engine_free(engine *it)
{
	free(it->map);
	free(it);
}

void phasync_arena_free(zend_arena *arena)
{
	zend_arena_destroy(arena);
}

void phasync_close_files(void)
{
	zend_llist_clean(&CG(open_files));
}

void phasync_release_request_values(void)
{
	zend_hash_graceful_reverse_destroy(&EG(symbol_table));
	uint32_t header = GC_TYPE_INFO(&EG(symbol_table));
	zend_hash_init(&EG(symbol_table), 0, NULL, ZVAL_PTR_DTOR, false);
	GC_TYPE_INFO(&EG(symbol_table)) = header;
	if (BG(user_tick_functions)) {
		zend_llist_destroy(BG(user_tick_functions));
		efree(BG(user_tick_functions));
		BG(user_tick_functions) = NULL;
	}
	zval_ptr_dtor(assert_callback);
	ZVAL_UNDEF(assert_callback);
}

static int release_if_alone(zval *variable)
{
	ZVAL_DEINDIRECT(variable);
	return Z_TYPE_P(variable) == IS_OBJECT && Z_REFCOUNT_P(variable) == 1 ? ZEND_HASH_APPLY_REMOVE : ZEND_HASH_APPLY_KEEP;
}

/* The first step in which PHP runs destructors at the end of a request. */
void phasync_release_lone_globals(void)
{
	for (uint32_t count = 0; count != zend_hash_num_elements(&EG(symbol_table)) && !EG(exception);) {
		count = zend_hash_num_elements(&EG(symbol_table));
		zend_hash_reverse_apply(&EG(symbol_table), release_if_alone);
	}
}

void phasync_surrounding_scripts(const char *names[2])
{
	names[0] = PG(auto_prepend_file);
	names[1] = PG(auto_append_file);
}

/* As a script of the request's own: among the globals, and with no caller. */
void phasync_script_run(const char *path, size_t length, zval *result)
{
	zend_execute_data *caller = EG(current_execute_data);
	zend_string *name = zend_string_init(path, length, false);
	zend_file_handle file;
	zend_stream_init_filename_ex(&file, name);
	zend_string_release(name);
	zend_op_array *script = zend_compile_file(&file, ZEND_REQUIRE);
	if (file.opened_path) {
		zend_hash_add_empty_element(&EG(included_files), file.opened_path);
	}
	zend_destroy_file_handle(&file);
	if (!script) {
		return;
	}
	if (!EG(exception)) {
		uint32_t kind = ZEND_CALL_TOP_CODE | ZEND_CALL_HAS_SYMBOL_TABLE;
		zend_execute_data *frame = zend_vm_stack_push_call_frame(kind, (zend_function *) script, 0, NULL);
		frame->symbol_table = &EG(symbol_table);
		/* A script that ends binds the globals to the next one below it, which would be the worker's own. */
		EG(current_execute_data) = NULL;
		zend_init_code_execute_data(frame, script, result);
		ZEND_OBSERVER_FCALL_BEGIN(frame);
		zend_execute_ex(frame);
		zend_vm_stack_free_call_frame(frame);
		EG(current_execute_data) = caller;
	}
	zend_destroy_static_vars(script);
	destroy_op_array(script);
	efree(script);
}
