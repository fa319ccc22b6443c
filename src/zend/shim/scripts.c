/* Scripts that are compiled once and run by many requests, and the constants that each of those defines. */

#include <php.h>
#include <zend_observer.h>

/* It runs as a script from OPcache does: freeing it leaves the code alone. */
zend_op_array *phasync_script_copy(const zend_op_array *script, bool is_per_request)
{
	zend_op_array *copy = memcpy(emalloc(sizeof(zend_op_array)), script, sizeof(zend_op_array));
	copy->refcount = NULL;
	copy->num_dynamic_func_defs = 0;
	/* The body of a file has no arguments, so the engine never reads this. */
	copy->required_num_args = is_per_request;
	ZEND_MAP_PTR_INIT(copy->run_time_cache, NULL);
	ZEND_MAP_PTR_INIT(copy->static_variables_ptr, NULL);
	return copy;
}

zend_op_array *phasync_script_empty(void)
{
	zend_string *code = zend_string_init(ZEND_STRL("return true;"), false);
	zend_op_array *script = zend_compile_string(code, "", ZEND_COMPILE_POSITION_AFTER_OPEN_TAG);
	zend_string_release(code);
	return script;
}

/* Whether the entries from `start` on have one with a name. The others are not declared yet, or are anonymous. */
static bool has_named(HashTable *table, uint32_t start)
{
	for (Bucket *entry = table->arData + start; entry < table->arData + table->nNumUsed; entry++) {
		if (!Z_ISUNDEF(entry->val) && strlen(ZSTR_VAL(entry->key)) == ZSTR_LEN(entry->key)) {
			return true;
		}
	}
	return false;
}

bool phasync_has_declared_since(uint32_t functions, uint32_t classes)
{
	return has_named(EG(function_table), functions) || has_named(EG(class_table), classes);
}

/* Shows `found` each function, method and constructor's class that the body of a file calls. Null stands for one that has no fixed name. */
void phasync_script_calls(const zend_op_array *script, void (*found)(void *, zend_string *), void *argument)
{
	for (const zend_op *op = script->opcodes; op < script->opcodes + script->last; op++) {
		switch (op->opcode) {
			case ZEND_INIT_FCALL:
			case ZEND_INIT_FCALL_BY_NAME:
			case ZEND_INIT_NS_FCALL_BY_NAME:
			case ZEND_INIT_METHOD_CALL:
			case ZEND_INIT_STATIC_METHOD_CALL:
				found(argument, op->op2_type == IS_CONST ? Z_STR_P(RT_CONSTANT(op, op->op2)) : NULL);
				break;
			case ZEND_NEW:
				found(argument, op->op1_type == IS_CONST ? Z_STR_P(RT_CONSTANT(op, op->op1)) : NULL);
				break;
			/* A use of a superglobal counts as one. */
			case ZEND_FETCH_R:
			case ZEND_FETCH_W:
			case ZEND_FETCH_IS:
			case ZEND_FETCH_FUNC_ARG:
			case ZEND_BIND_GLOBAL:
			case ZEND_INIT_DYNAMIC_CALL:
			case ZEND_INIT_USER_CALL:
				found(argument, NULL);
		}
	}
}

/* As the main script: among the globals, and with no caller. */
void phasync_script_run(const char *path, size_t length)
{
	zend_execute_data *caller = EG(current_execute_data);
	zend_string *name = zend_string_init(path, length, false);
	zend_file_handle file;
	zend_stream_init_filename_ex(&file, name);
	zend_op_array *script = zend_compile_file(&file, ZEND_REQUIRE);
	zend_destroy_file_handle(&file);
	zend_string_release(name);
	if (!script) {
		return;
	}
	if (!EG(exception)) {
		uint32_t kind = ZEND_CALL_TOP_CODE | ZEND_CALL_HAS_SYMBOL_TABLE;
		zend_execute_data *frame = zend_vm_stack_push_call_frame(kind, (zend_function *) script, 0, NULL);
		frame->symbol_table = &EG(symbol_table);
		/* A script that ends binds the globals to the next one below it, which would be the worker's own. */
		EG(current_execute_data) = NULL;
		zend_init_code_execute_data(frame, script, NULL);
		ZEND_OBSERVER_FCALL_BEGIN(frame);
		zend_execute_ex(frame);
		zend_vm_stack_free_call_frame(frame);
		EG(current_execute_data) = caller;
	}
	zend_destroy_static_vars(script);
	destroy_op_array(script);
	efree(script);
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

/* Where the function or class with that lower-case name is declared. Null if there is none, or if it is built in. */
zend_string *phasync_declared_in(bool is_class, const char *name, size_t length, uint32_t *line, bool *exists)
{
	void *found = zend_hash_str_find_ptr(is_class ? EG(class_table) : EG(function_table), name, length);
	zend_class_entry *class = found;
	zend_function *function = found;
	*exists = found;
	if (!found || (is_class ? class->type != ZEND_USER_CLASS : function->type != ZEND_USER_FUNCTION)) {
		return NULL;
	}
	*line = is_class ? class->info.user.line_start : function->op_array.line_start;
	return is_class ? class->info.user.filename : function->op_array.filename;
}

/* ---- Constants ---- */

/* The constant that has been defined last, and its key. */
zend_constant *phasync_last_constant(zend_string **key)
{
	Bucket *last = EG(zend_constants)->arData + EG(zend_constants)->nNumUsed - 1;
	*key = last->key;
	return Z_PTR(last->val);
}

/* Takes it out of the table, and does not free it. */
void phasync_hide_constant(zend_string *key, zend_constant *displaced)
{
	if (displaced) {
		Z_PTR_P(zend_hash_find(EG(zend_constants), key)) = displaced;
		return;
	}
	dtor_func_t free_constant = EG(zend_constants)->pDestructor;
	EG(zend_constants)->pDestructor = NULL;
	zend_hash_del(EG(zend_constants), key);
	EG(zend_constants)->pDestructor = free_constant;
}

/* Gives the other one that had its name, or null. */
zend_constant *phasync_show_constant(zend_string *key, zend_constant *constant)
{
	if (zend_hash_add_ptr(EG(zend_constants), key, constant)) {
		return NULL;
	}
	zval *entry = zend_hash_find(EG(zend_constants), key);
	zend_constant *displaced = Z_PTR_P(entry);
	Z_PTR_P(entry) = constant;
	return displaced == constant ? NULL : displaced;
}

bool phasync_is_built_in_constant(const char *name, size_t length)
{
	zend_constant *constant = zend_get_special_const(name, length);
	constant = constant ? constant : zend_hash_str_find_ptr(EG(zend_constants), name, length);
	return constant && (ZEND_CONSTANT_FLAGS(constant) & CONST_PERSISTENT);
}
