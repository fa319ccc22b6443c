/* Reads and builds syntax trees, which the engine does through macros. */

#include <php.h>

/* The children of `ast`, whichever kind of node it is. */
zend_ast **phasync_ast_children(zend_ast *ast, uint32_t *count)
{
	if (zend_ast_is_list(ast)) {
		*count = zend_ast_get_list(ast)->children;
		return zend_ast_get_list(ast)->child;
	}
	switch (ast->kind) {
		case ZEND_AST_FUNC_DECL:
		case ZEND_AST_CLOSURE:
		case ZEND_AST_METHOD:
		case ZEND_AST_CLASS:
		case ZEND_AST_ARROW_FUNC:
#if PHP_VERSION_ID >= 80400
		case ZEND_AST_PROPERTY_HOOK:
#endif
			*count = 5;
			return ((zend_ast_decl *) ast)->child;
		default:
			*count = zend_ast_get_num_children(ast);
			return ast->child;
	}
}

zval *phasync_ast_value(zend_ast *ast)
{
	return ast->kind == ZEND_AST_ZVAL ? zend_ast_get_zval(ast) : NULL;
}

static zend_ast *qualified_name(const char *text)
{
	zend_ast *name = zend_ast_create_zval_from_str(zend_string_init(text, strlen(text), false));
	name->attr = ZEND_NAME_FQ;
	return name;
}

/* `\flag && \function()`, or without a function `\flag && isset(${\flag})`, on the line of `near`. */
zend_ast *phasync_ast_check(zend_ast *near, const char *flag, const char *function)
{
	uint32_t line = CG(zend_lineno);
	CG(zend_lineno) = zend_ast_get_lineno(near);
	zend_ast *then = function
		? zend_ast_create(ZEND_AST_CALL, qualified_name(function), zend_ast_create_list(0, ZEND_AST_ARG_LIST))
		: zend_ast_create(ZEND_AST_ISSET, zend_ast_create(ZEND_AST_VAR, zend_ast_create(ZEND_AST_CONST, qualified_name(flag))));
	zend_ast *check = zend_ast_create(ZEND_AST_AND, zend_ast_create(ZEND_AST_CONST, qualified_name(flag)), then);
	CG(zend_lineno) = line;
	return check;
}

zend_ast *phasync_ast_pair(uint32_t kind, zend_ast *first, zend_ast *second)
{
	return zend_ast_create(kind, first, second);
}

zend_ast *phasync_ast_for(zend_ast *condition, zend_ast *step, zend_ast *body)
{
	return zend_ast_create(ZEND_AST_FOR, NULL, condition, step, body);
}

/* A NULL list is an empty one of that kind. */
zend_ast *phasync_ast_append(zend_ast *list, uint32_t kind, zend_ast *item)
{
	return list ? zend_ast_list_add(list, item) : zend_ast_create_list(1, kind, item);
}

/* Makes `exit($status)` into `exit(\function($status))`. Any other node stays as it is. */
void phasync_ast_pass_exit_status(zend_ast *ast, const char *function)
{
#if PHP_VERSION_ID < 80400
	if (ast->kind == ZEND_AST_EXIT) {
		uint32_t line = CG(zend_lineno);
		CG(zend_lineno) = zend_ast_get_lineno(ast);
		zend_ast *status = ast->child[0] ?: zend_ast_create_zval_from_str(ZSTR_EMPTY_ALLOC());
		ast->child[0] = zend_ast_create(ZEND_AST_CALL, qualified_name(function), zend_ast_create_list(1, ZEND_AST_ARG_LIST, status));
		CG(zend_lineno) = line;
	}
#endif
}
