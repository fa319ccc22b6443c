/* Where the engine remembers which class a name means. The places follow from macros, and differ between versions. */

#include <php.h>

/* Gets a name, and the words of a run-time cache that may remember its class. */
typedef void (*found_cache)(void *argument, zend_string *name, void **words, uint32_t count);

typedef struct {
	const zend_op_array *code;
	found_cache found;
	void *argument;
} search;

static void report(const search *search, zend_string *name, uint32_t offset, uint32_t count)
{
	bool has_words = offset + count * sizeof(void *) <= (size_t) search->code->cache_size;
	search->found(search->argument, name, (void **) ((char *) RUN_TIME_CACHE(search->code) + offset), has_words ? count : 0);
}

/* Each name in a type has one word, until PHP 8.5. Gives the offset after the last. */
static uint32_t report_type(const search *search, zend_type type, uint32_t offset)
{
	if (ZEND_TYPE_HAS_LIST(type)) {
		for (uint32_t i = 0; i < ZEND_TYPE_LIST(type)->num_types; i++) {
			offset = report_type(search, ZEND_TYPE_LIST(type)->types[i], offset);
		}
	} else if (ZEND_TYPE_HAS_NAME(type)) {
		report(search, ZEND_TYPE_NAME(type), offset, PHP_VERSION_ID < 80500);
		offset += sizeof(void *);
	}
	return offset;
}

static void report_operand(const search *search, const zend_op *op, int operand, uint32_t offset, uint32_t count)
{
	if ((operand == 1 ? op->op1_type : op->op2_type) == IS_CONST) {
		/* The lowest bits of an offset are flags. */
		report(search, Z_STR_P(RT_CONSTANT(op, operand == 1 ? op->op1 : op->op2)), offset & ~(sizeof(void *) - 1), count);
	}
}

/* For code that has a run-time cache. */
void phasync_each_class_cache(const zend_op_array *code, found_cache found, void *argument)
{
	const search search = { code, found, argument };
	for (const zend_op *op = code->opcodes; op < code->opcodes + code->last; op++) {
		switch (op->opcode) {
			case ZEND_NEW:
				report_operand(&search, op, 1, op->op2.num, 1);
				break;
			case ZEND_CATCH:
				report_operand(&search, op, 1, op->extended_value, 1);
				break;
			case ZEND_FETCH_CLASS:
			case ZEND_INSTANCEOF:
				report_operand(&search, op, 2, op->extended_value, 1);
				break;
			case ZEND_INIT_STATIC_METHOD_CALL:
				report_operand(&search, op, 1, op->result.num, op->op2_type == IS_CONST ? 2 : 1);
				break;
			case ZEND_FETCH_CLASS_CONSTANT:
				report_operand(&search, op, 1, op->extended_value, 2);
				break;
			case ZEND_ASSIGN_STATIC_PROP_OP:
				report_operand(&search, op, 2, op[1].extended_value, op->op1_type == IS_CONST ? 3 : 1);
				break;
			case ZEND_FETCH_STATIC_PROP_R:
			case ZEND_FETCH_STATIC_PROP_W:
			case ZEND_FETCH_STATIC_PROP_RW:
			case ZEND_FETCH_STATIC_PROP_IS:
			case ZEND_FETCH_STATIC_PROP_FUNC_ARG:
			case ZEND_FETCH_STATIC_PROP_UNSET:
			case ZEND_ISSET_ISEMPTY_STATIC_PROP:
			case ZEND_ASSIGN_STATIC_PROP:
			case ZEND_ASSIGN_STATIC_PROP_REF:
			case ZEND_PRE_INC_STATIC_PROP:
			case ZEND_PRE_DEC_STATIC_PROP:
			case ZEND_POST_INC_STATIC_PROP:
			case ZEND_POST_DEC_STATIC_PROP:
				report_operand(&search, op, 2, op->extended_value, op->op1_type == IS_CONST ? 3 : 1);
				break;
			case ZEND_RECV:
			case ZEND_RECV_INIT:
			case ZEND_RECV_VARIADIC:
				report_type(&search, code->arg_info[op->op1.num - 1].type, op->extended_value);
				break;
			case ZEND_VERIFY_RETURN_TYPE:
				report_type(&search, code->arg_info[-1].type, op->op2.num);
				break;
		}
	}
}

/* An interned name of a class has a place of its own in the map of pointers. */
bool phasync_name_has_cache(zend_string *name)
{
	return ZSTR_HAS_CE_CACHE(name);
}

void phasync_forget_class(zend_string *name)
{
	if (ZSTR_HAS_CE_CACHE(name)) {
		ZSTR_SET_CE_CACHE(name, NULL);
	}
}

/* No lookup has this string, and PHP's lists of classes skip a key that starts with NUL. */
zend_string *phasync_unfindable_key(void)
{
	static zend_string key = { { 1, { GC_STRING | ((IS_STR_INTERNED | IS_STR_PERSISTENT) << GC_FLAGS_SHIFT) } }, 1, 1, "" };
	return &key;
}

void *phasync_arena_top(void)
{
	return CG(arena)->ptr;
}
