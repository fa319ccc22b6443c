/* Reads syntax trees, which the engine does through macros. */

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

uint32_t phasync_ast_line(zend_ast *ast)
{
	return zend_ast_get_lineno(ast);
}
