/* The end of an included file's top-level code. */

#include <php.h>

static void (*script_ended)(zend_op_array *);

static void free_variable(zval *variable)
{
	Z_TYPE_P(variable) == IS_PTR ? script_ended(Z_PTR_P(variable)) : zval_ptr_dtor(variable);
}

/*
 * Has the engine call `ended` when it frees `script`, which is each include's own copy. Every way out of one destroys
 * its table of static variables first. This makes that table ahead of its first use, with a last element of its own.
 */
void phasync_on_script_end(zend_op_array *script, void (*ended)(zend_op_array *))
{
	HashTable *variables = script->static_variables ? zend_array_dup(script->static_variables) : zend_new_array(1);
	zend_hash_index_add_new_ptr(variables, 0, script);
	variables->pDestructor = free_variable;
	script_ended = ended;
	ZEND_MAP_PTR_INIT(script->static_variables_ptr, variables);
}
