/* The library's caches and statics, which are reached through the macros of the map. */

#include <php.h>
#include <zend_exceptions.h>
#include <zend_extensions.h>

/* As the start of that in shared.rs. */
typedef struct pinning {
	bool (*is_shared)(struct pinning *, zend_string *);
	void (*add_cache)(struct pinning *, void **, size_t);
	void (*add_site)(struct pinning *, void **);
} pinning;

void phasync_pin_class(zend_class_entry *class)
{
	zend_update_class_constants(class);
	zend_clear_exception();
	if (class->default_static_members_count && !CE_STATIC_MEMBERS(class)) {
		zend_class_init_statics(class);
	}
}

/* The word of the cache in which `op` keeps the class that it names, if not every realm has that. Otherwise -1. */
static ssize_t foreign_class_site(const zend_op *op, pinning *it)
{
#define UNLESS_SHARED(operand, site) \
	(op->operand##_type == IS_CONST && !it->is_shared(it, Z_STR_P(RT_CONSTANT(op, op->operand) + 1)) ? (ssize_t) (site) : -1)
	switch (op->opcode) {
		case ZEND_NEW:
			return UNLESS_SHARED(op1, op->op2.num);
		case ZEND_INIT_STATIC_METHOD_CALL:
			return UNLESS_SHARED(op1, op->result.num);
		case ZEND_CATCH:
			return UNLESS_SHARED(op1, op->extended_value & ~ZEND_LAST_CATCH);
		case ZEND_FETCH_CLASS_CONSTANT:
			return UNLESS_SHARED(op1, op->extended_value);
		case ZEND_INSTANCEOF:
		case ZEND_FETCH_CLASS:
			return UNLESS_SHARED(op2, op->extended_value);
		default:
			return -1;
	}
}

/* The built-in function that `op` calls by name, or null. */
static zend_function *builtin_callee(const zend_op *op)
{
	int first = op->opcode != ZEND_INIT_FCALL, last = first + (op->opcode == ZEND_INIT_NS_FCALL_BY_NAME);
	if (op->opcode != ZEND_INIT_FCALL && op->opcode != ZEND_INIT_FCALL_BY_NAME && op->opcode != ZEND_INIT_NS_FCALL_BY_NAME) {
		return NULL;
	}
	zend_function *callee = NULL;
	for (int name = first; name <= last && !callee; name++) {
		callee = zend_hash_find_ptr(EG(function_table), Z_STR_P(RT_CONSTANT(op, op->op2) + name));
	}
	return callee && callee->type == ZEND_INTERNAL_FUNCTION ? callee : NULL;
}

/* Its calls of built-in functions are looked up now, so that a page's `disable_functions` does not reach them. */
void phasync_pin_code(zend_op_array *code, bool calls_application, pinning *it)
{
	zend_init_func_run_time_cache(code);
	if (code->static_variables && !(code->fn_flags & ZEND_ACC_CLOSURE) && !ZEND_MAP_PTR_GET(code->static_variables_ptr)) {
		ZEND_MAP_PTR_SET(code->static_variables_ptr, zend_array_dup(code->static_variables));
	}
	char *cache = (char *) RUN_TIME_CACHE(code);
	it->add_cache(it, (void **) cache, code->cache_size / sizeof(void *));
	for (const zend_op *op = code->opcodes; op < code->opcodes + code->last; op++) {
		ssize_t site = foreign_class_site(op, it);
		zend_function *callee = builtin_callee(op);
		bool has_member = op->op2_type == IS_CONST && (op->opcode == ZEND_INIT_STATIC_METHOD_CALL || op->opcode == ZEND_FETCH_CLASS_CONSTANT);
		if (callee) {
			*(void **) (cache + op->result.num) = callee;
		} else if (site >= 0) {
			it->add_site(it, (void **) (cache + site));
			it->add_site(it, (void **) (cache + site) + has_member);
		} else if (calls_application && op->opcode == ZEND_INIT_METHOD_CALL && op->op1_type != IS_UNUSED && op->op2_type == IS_CONST) {
			it->add_site(it, (void **) (cache + op->result.num));
		}
	}
	for (uint32_t i = 0; i < code->num_dynamic_func_defs; i++) {
		phasync_pin_code(code->dynamic_func_defs[i], calls_application, it);
	}
}

/* ---- What the map of each realm starts as ---- */

#if PHP_VERSION_ID >= 80400
# define STATIC_WORDS zend_map_ptr_static_size
#else
# define STATIC_WORDS 0
#endif

static void **template;
static size_t template_last;

void phasync_begin_template(void)
{
	template_last = CG(map_ptr_last);
	template = perealloc(template, (STATIC_WORDS + template_last + 1) * sizeof(void *), true);
	memset(template, 0, (STATIC_WORDS + template_last) * sizeof(void *));
}

#define KEEP(field) do { \
	if (ZEND_MAP_PTR_IS_OFFSET(field)) { \
		void **word = ZEND_MAP_PTR_OFFSET2PTR((intptr_t) ZEND_MAP_PTR(field)); \
		template[word - (void **) CG(map_ptr_real_base)] = *word; \
	} } while (0)

void phasync_keep_class(zend_class_entry *class)
{
	KEEP(class->static_members_table);
	KEEP(class->mutable_data);
}

void phasync_keep_code(zend_function *code)
{
	KEEP(code->common.run_time_cache);
	if (code->type == ZEND_USER_FUNCTION) {
		KEEP(code->op_array.static_variables_ptr);
		for (uint32_t i = 0; i < code->op_array.num_dynamic_func_defs; i++) {
			phasync_keep_code((zend_function *) code->op_array.dynamic_func_defs[i]);
		}
	}
}

/* Makes `map` a copy of the template, and gives how many of its words are in use. It has room for `size` of them. */
size_t phasync_start_map(void **map, size_t *size)
{
	if (*size <= template_last) {
		*size = ZEND_MM_ALIGNED_SIZE_EX(CG(map_ptr_last) + 1, 512);
		*map = perealloc(*map, (STATIC_WORDS + *size) * sizeof(void *), true);
	}
	memcpy(*map, template, (STATIC_WORDS + template_last) * sizeof(void *));
	return template_last;
}

/* A key that no name can find, and that no list shows. It is never freed. */
zend_string *phasync_hidden_key(zend_string *key)
{
	zend_string *hidden = zend_string_alloc(ZSTR_LEN(key) + 1, true);
	ZSTR_VAL(hidden)[0] = '\0';
	memcpy(ZSTR_VAL(hidden) + 1, ZSTR_VAL(key), ZSTR_LEN(key) + 1);
	zend_string_hash_val(hidden);
	return hidden;
}
