/* What an isolate swaps, where that takes a macro, a header of an extension, or a field that not every version has. */

#include <php.h>
#include <locale.h>
#include <zend_exceptions.h>
#include <ext/date/php_date.h>
#include <ext/random/php_random.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/file.h>

#include "modules.h"

/* ---- Statics ---- */

void phasync_each_hook(zend_property_info *property, void (*found)(void *, zend_function *), void *argument)
{
#if PHP_VERSION_ID >= 80400
	for (int kind = 0; property->hooks && kind < ZEND_PROPERTY_HOOK_COUNT; kind++) {
		if (property->hooks[kind]) {
			found(argument, property->hooks[kind]);
		}
	}
#endif
}

/* The constant expression that is the default of `property`, as the engine evaluates it. Undefined if that fails. */
void phasync_evaluate_default(zval *value, zend_property_info *property)
{
	if (zval_update_constant_ex(value, property->ce) != SUCCESS
			|| (ZEND_TYPE_IS_SET(property->type) && !zend_verify_property_type(property, value, true))) {
		zval_ptr_dtor_nogc(value);
		ZEND_TYPE_IS_SET(property->type) ? ({ ZVAL_UNDEF(value); }) : ({ ZVAL_NULL(value); });
	}
}

void phasync_new_reference(zval *reference, zval *value)
{
	Z_TRY_ADDREF_P(value);
	ZVAL_NEW_REF(reference, value);
}

/* A reference knows each typed property that holds it. */
void phasync_note_holder(zend_reference *reference, zend_property_info *property, bool holds)
{
	if (property && ZEND_TYPE_IS_SET(property->type)) {
		holds ? ZEND_REF_ADD_TYPE_SOURCE(reference, property) : ZEND_REF_DEL_TYPE_SOURCE(reference, property);
	}
}

/* ---- Globals ---- */

void phasync_copy_globals(HashTable *copy, HashTable *source, bool (*is_inherited)(zval *))
{
	zend_hash_init(copy, source ? zend_hash_num_elements(source) : 0, NULL, ZVAL_PTR_DTOR, false);
	if (!source) {
		return;
	}
	zend_hash_real_init_mixed(copy);
	zend_string *name;
	zval *value;
	ZEND_HASH_FOREACH_STR_KEY_VAL_IND(source, name, value) {
		ZVAL_DEREF(value);
		if (name && is_inherited(value)) {
			Z_TRY_ADDREF_P(value);
			_zend_hash_append(copy, name, value);
		}
	} ZEND_HASH_FOREACH_END();
}

/* The compiler makes these when it first meets them, and only then. */
void phasync_make_superglobals(void)
{
	zend_string *name;
	ZEND_HASH_FOREACH_STR_KEY(CG(auto_globals), name) {
		zend_is_auto_global(name);
	} ZEND_HASH_FOREACH_END();
}

/* ---- Defaults that a function sets ---- */

typedef struct {
	zval exception_handler;
	zend_stack exception_handlers;
	char *time_zone;
	zend_string *locale, *ctype;
	php_stream_context *stream_context;
	HashTable *wrappers, *filters, *user_filters;
	uint32_t inherited_filters;
	int mysqli_report_mode;
	zval xml_context;
	void *mb_regex[4];
#ifdef KNOWS_MBSTRING
	const mbfl_encoding *internal_encoding, *output_encoding, **detect_order;
	size_t detect_order_size;
	int substitute_mode, substitute;
	bool internal_encoding_set, output_encoding_set;
#endif
} defaults;

/* main/streams/userspace.c keeps this to itself. */
typedef struct {
	php_stream_wrapper wrapper;
	char *protocol;
	zend_class_entry *class;
	zend_resource *resource;
} user_wrapper;

zval *phasync_xml_context(void);
void phasync_move_mb_regex_defaults(void *kept[4], bool saving);

static zend_date_globals *date;
ZEND_ATTRIBUTE_UNUSED static void *mbstring, *mysqli;

defaults *phasync_defaults_new(void)
{
	if (!date) {
		date = phasync_module_globals("date", sizeof(zend_date_globals));
#ifdef KNOWS_MYSQLI
		mysqli = phasync_module_globals("mysqli", sizeof(zend_mysqli_globals));
#endif
#ifdef KNOWS_MBSTRING
		mbstring = phasync_module_globals("mbstring", sizeof(zend_mbstring_globals));
#endif
	}
	return ecalloc(1, sizeof(defaults));
}

#define MOVE(global, kept) do { if (saving) { (kept) = (global); } else { (global) = (kept); } } while (0)

/* Takes them from the engine, or gives them back. Between the two, the engine has none. */
void phasync_defaults_move(defaults *kept, bool saving)
{
	EXCHANGE(EG(user_exception_handler), kept->exception_handler);
	EXCHANGE(EG(user_exception_handlers), kept->exception_handlers);
	EXCHANGE(date->timezone, kept->time_zone);
	EXCHANGE(BG(ctype_string), kept->ctype);
	EXCHANGE(FG(default_context), kept->stream_context);
	EXCHANGE(FG(stream_wrappers), kept->wrappers);
	EXCHANGE(FG(stream_filters), kept->filters);
	EXCHANGE(BG(user_filter_map), kept->user_filters);
	zval *xml_context = phasync_xml_context();
	EXCHANGE(*xml_context, kept->xml_context);
	phasync_move_mb_regex_defaults(kept->mb_regex, saving);
#ifdef KNOWS_MBSTRING
	zend_mbstring_globals *mb = mbstring;
	if (mb) {
		MOVE(mb->current_internal_encoding, kept->internal_encoding);
		MOVE(mb->internal_encoding_set, kept->internal_encoding_set);
		MOVE(mb->current_http_output_encoding, kept->output_encoding);
		MOVE(mb->http_output_set, kept->output_encoding_set);
		MOVE(mb->current_filter_illegal_mode, kept->substitute_mode);
		MOVE(mb->current_filter_illegal_substchar, kept->substitute);
		EXCHANGE(mb->current_detect_order_list, kept->detect_order);
		EXCHANGE(mb->current_detect_order_list_size, kept->detect_order_size);
	}
#endif
#ifdef KNOWS_MYSQLI
	if (mysqli) {
		MOVE(((zend_mysqli_globals *) mysqli)->report_mode, kept->mysqli_report_mode);
	}
#endif
	if (saving && (BG(locale_changed) || !kept->locale)) {
		const char *locale = setlocale(LC_ALL, NULL);
		if (!kept->locale || strcmp(ZSTR_VAL(kept->locale), locale)) {
			kept->locale ? zend_string_release(kept->locale) : (void) 0;
			kept->locale = zend_string_init(locale, strlen(locale), false);
		}
	}
}

void phasync_defaults_change_locale(defaults *from, defaults *to)
{
	if (!zend_string_equals(from->locale, to->locale)) {
		setlocale(LC_ALL, ZSTR_VAL(to->locale));
		zend_update_current_locale();
	}
}

static HashTable *copy_table(HashTable *source)
{
	if (!source) {
		return NULL;
	}
	HashTable *copy = emalloc(sizeof(HashTable));
	zend_hash_init(copy, zend_hash_num_elements(source), NULL, source->pDestructor, false);
	zend_hash_copy(copy, source, NULL);
	return copy;
}

static void free_table(HashTable *table)
{
	if (table) {
		zend_hash_destroy(table);
		efree(table);
	}
}

/* Each table of wrappers holds those that PHP code has registered. */
static void count_wrappers(HashTable *wrappers, bool adding)
{
	user_wrapper *wrapper;
	if (wrappers) {
		ZEND_HASH_FOREACH_PTR(wrappers, wrapper) {
			if (wrapper->wrapper.abstract == wrapper && !strcmp(wrapper->wrapper.wops->label, "user-space")) {
				adding ? (void) GC_ADDREF(wrapper->resource) : (void) zend_list_delete(wrapper->resource);
			}
		} ZEND_HASH_FOREACH_END();
	}
}

/* `source` must not be in the engine. */
defaults *phasync_defaults_copy(defaults *source, bool is_plain)
{
	defaults *copy = memcpy(emalloc(sizeof(defaults)), source, sizeof(defaults));
	if (is_plain) {
		ZVAL_UNDEF(&copy->exception_handler);
		ZVAL_UNDEF(&copy->xml_context);
		copy->stream_context = NULL;
		copy->wrappers = copy->filters = copy->user_filters = NULL;
	}
	Z_TRY_ADDREF(copy->exception_handler);
	Z_TRY_ADDREF(copy->xml_context);
	zend_stack_init(&copy->exception_handlers, sizeof(zval));
	copy->time_zone = source->time_zone ? estrdup(source->time_zone) : NULL;
	zend_string_addref(copy->locale);
	copy->ctype = source->ctype ? zend_string_copy(source->ctype) : NULL;
	if (copy->stream_context) {
		copy->stream_context = php_stream_context_alloc();
		zend_hash_copy(Z_ARRVAL(copy->stream_context->options), Z_ARRVAL(source->stream_context->options), zval_add_ref);
	}
	count_wrappers(copy->wrappers = copy_table(copy->wrappers), true);
	copy->filters = copy_table(copy->filters);
	copy->user_filters = copy_table(copy->user_filters);
	copy->inherited_filters = copy->user_filters ? zend_hash_num_elements(copy->user_filters) : 0;
#ifdef KNOWS_MBSTRING
	size_t size = source->detect_order_size * sizeof(*source->detect_order);
	copy->detect_order = source->detect_order ? memcpy(emalloc(size), source->detect_order, size) : NULL;
#endif
	return copy;
}

/* Shows `found` the exception handlers. */
void phasync_defaults_each_value(defaults *kept, void (*found)(void *, zval *), void *argument)
{
	found(argument, &kept->exception_handler);
	for (int i = 0; i < kept->exception_handlers.top; i++) {
		found(argument, (zval *) kept->exception_handlers.elements + i);
	}
}

void phasync_defaults_free(defaults *kept)
{
	zval_ptr_dtor(&kept->exception_handler);
	zval_ptr_dtor(&kept->xml_context);
	zend_stack_clean(&kept->exception_handlers, (void (*)(void *)) ZVAL_PTR_DTOR, true);
	kept->time_zone ? efree(kept->time_zone) : (void) 0;
	kept->locale ? zend_string_release(kept->locale) : (void) 0;
	kept->ctype ? zend_string_release(kept->ctype) : (void) 0;
	kept->stream_context ? (void) zend_list_delete(kept->stream_context->res) : (void) 0;
	count_wrappers(kept->wrappers, false);
	free_table(kept->wrappers);
	free_table(kept->filters);
	/* A filter cannot be unregistered, so those that belong to the original are still the first. */
	for (uint32_t i = 0; i < kept->inherited_filters; i++) {
		ZVAL_PTR(&kept->user_filters->arData[i].val, NULL);
	}
	if (kept->user_filters) {
		zval *filter;
		dtor_func_t free_filter = kept->user_filters->pDestructor;
		kept->user_filters->pDestructor = NULL;
		ZEND_HASH_FOREACH_VAL(kept->user_filters, filter) {
			Z_PTR_P(filter) ? free_filter(filter) : (void) 0;
		} ZEND_HASH_FOREACH_END();
	}
	free_table(kept->user_filters);
#ifdef KNOWS_MBSTRING
	kept->detect_order ? efree((void *) kept->detect_order) : (void) 0;
#endif
	efree(kept);
}

/* The state behind mt_rand(). */
void *phasync_generator(size_t *size, bool **is_seeded)
{
	*size = sizeof(php_random_status_state_mt19937);
	*is_seeded = &RANDOM_G(mt19937_seeded);
#if PHP_VERSION_ID >= 80400
	return &RANDOM_G(mt19937);
#else
	return RANDOM_G(mt19937)->state;
#endif
}

/* ---- Cycles ---- */

/* The struct differs between versions. */
void phasync_collector_counts(uint32_t *runs, uint32_t *collected, uint32_t *roots)
{
	zend_gc_status status;
	zend_gc_get_status(&status);
	*runs = status.runs, *collected = status.collected, *roots = status.num_roots;
}
