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

/* `\flag && \function()`, on the line of `near`. */
zend_ast *phasync_ast_guarded_call(zend_ast *near, const char *flag, const char *function)
{
	uint32_t line = CG(zend_lineno);
	CG(zend_lineno) = zend_ast_get_lineno(near);
	zend_ast *call = zend_ast_create(ZEND_AST_CALL, qualified_name(function), zend_ast_create_list(0, ZEND_AST_ARG_LIST));
	zend_ast *guarded = zend_ast_create(ZEND_AST_AND, zend_ast_create(ZEND_AST_CONST, qualified_name(flag)), call);
	CG(zend_lineno) = line;
	return guarded;
}

/* Makes the expression `check`, which is false, part of every way from one iteration of `loop` to the next. */
zend_ast *phasync_ast_add_check(zend_ast *loop, zend_ast *check)
{
	zend_ast **child = loop->child;
	switch (loop->kind) {
		case ZEND_AST_WHILE:
			return zend_ast_create(ZEND_AST_FOR, NULL, zend_ast_create_list(1, ZEND_AST_EXPR_LIST, child[0]),
				zend_ast_create_list(1, ZEND_AST_EXPR_LIST, check), child[1]);
		case ZEND_AST_FOR:
			child[2] = child[2] ? zend_ast_list_add(child[2], check) : zend_ast_create_list(1, ZEND_AST_EXPR_LIST, check);
			return loop;
		case ZEND_AST_DO_WHILE:
			child[1] = zend_ast_create(ZEND_AST_OR, check, child[1]);
			return loop;
		case ZEND_AST_FOREACH:
			child[3] = zend_ast_create_list(2, ZEND_AST_STMT_LIST, check, child[3]);
			return loop;
		default: /* a backward goto */
			return zend_ast_create_list(2, ZEND_AST_STMT_LIST, check, loop);
	}
}
