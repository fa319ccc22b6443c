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

/* The nodes below are on the line of `near`. */
#define ON_LINE_OF(near, make) ({ \
	uint32_t line = CG(zend_lineno); \
	CG(zend_lineno) = phasync_ast_line(near); \
	zend_ast *made = (make); \
	CG(zend_lineno) = line; \
	made; })

uint32_t phasync_ast_line(zend_ast *ast)
{
	return zend_ast_get_lineno(ast);
}

/* Null for all but a named function or class. */
zend_string *phasync_ast_declared_name(zend_ast *ast)
{
	return ast->kind == ZEND_AST_FUNC_DECL || ast->kind == ZEND_AST_CLASS ? ((zend_ast_decl *) ast)->name : NULL;
}

zend_ast *phasync_ast_text(zend_ast *near, const char *text, size_t length)
{
	return ON_LINE_OF(near, zend_ast_create_zval_from_str(zend_string_init(text, length, false)));
}

zend_ast *phasync_ast_number(zend_ast *near, zend_long number)
{
	return ON_LINE_OF(near, zend_ast_create_zval_from_long(number));
}

static zend_ast *list_of(zend_ast_kind kind, zend_ast **items, size_t count)
{
	zend_ast *list = zend_ast_create_list(0, kind);
	for (size_t i = 0; i < count; i++) {
		list = zend_ast_list_add(list, items[i]);
	}
	return list;
}

zend_ast *phasync_ast_call(zend_ast *near, const char *function, zend_ast **arguments, size_t count)
{
	return ON_LINE_OF(near, zend_ast_create(ZEND_AST_CALL, qualified_name(function), list_of(ZEND_AST_ARG_LIST, arguments, count)));
}

zend_ast *phasync_ast_statements(zend_ast *near, zend_ast **statements, size_t count)
{
	return ON_LINE_OF(near, list_of(ZEND_AST_STMT_LIST, statements, count));
}

static zend_ast *when(zend_ast *condition, zend_ast *statement)
{
	return zend_ast_create_list(1, ZEND_AST_IF, zend_ast_create(ZEND_AST_IF_ELEM, condition, statement));
}

zend_ast *phasync_ast_if(zend_ast *condition, zend_ast *statement)
{
	return ON_LINE_OF(statement, when(condition, statement));
}

/* `if (!condition) goto label; statement label:`, in which a declaration is still at the top level. */
zend_ast *phasync_ast_skip_unless(zend_ast *condition, zend_ast *statement, const char *label, size_t length)
{
	return ON_LINE_OF(statement, list_of(ZEND_AST_STMT_LIST, (zend_ast *[]) {
		when(zend_ast_create_ex(ZEND_AST_UNARY_OP, ZEND_BOOL_NOT, condition),
			zend_ast_create(ZEND_AST_GOTO, phasync_ast_text(statement, label, length))),
		statement,
		zend_ast_create(ZEND_AST_LABEL, phasync_ast_text(statement, label, length)),
	}, 3));
}

bool phasync_ast_is_exit(uint32_t kind)
{
#if PHP_VERSION_ID < 80400
	return kind == ZEND_AST_EXIT;
#else
	return false;
#endif
}
