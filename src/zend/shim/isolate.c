/* What an isolate swaps, where that takes a macro, a header of an extension, or a field that not every version has. */

#include <php.h>
#include <locale.h>
#include <zend_exceptions.h>
#include <ext/date/php_date.h>
#include <ext/random/php_random.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/file.h>

#include "modules.h"

static __typeof__(zend_error_cb) report;

/* Or a warning would become the last error of whichever coroutine is running. */
static void report_if_fatal(int level, zend_string *file, const uint32_t line, zend_string *message)
{
	if (level & E_FATAL_ERRORS) {
		zend_error_cb = report;
		report(level, file, line, message);
	}
}

/* Runs `action` where it can run no PHP code and report nothing. */
void phasync_quietly(void (*action)(void *), void *argument)
{
	zend_object *exception = EG(exception);
	const zend_op *before_exception = EG(opline_before_exception);
	/* With no frame an exception would be fatal, and a warning reads the name of the frame's function. */
	zend_internal_function nameless = { .type = ZEND_INTERNAL_FUNCTION, .function_name = ZSTR_EMPTY_ALLOC() };
	zend_execute_data *frame = EG(current_execute_data), nothing = { .func = (zend_function *) &nameless };
	__typeof__(zend_error_cb) outer_report = zend_error_cb;
	zend_class_entry *(*autoload)(zend_string *, zend_string *) = zend_autoload;
	int levels = EG(error_reporting), handled_levels = EG(user_error_handler_error_reporting);
	bool was_protected = gc_protect(true);
	EG(exception) = NULL;
	EG(current_execute_data) = &nothing;
	EG(error_reporting) = EG(user_error_handler_error_reporting) = 0;
	zend_autoload = NULL;
	report = outer_report == report_if_fatal ? report : outer_report;
	zend_error_cb = report_if_fatal;
	action(argument);
	zend_clear_exception();
	zend_error_cb = outer_report;
	zend_autoload = autoload;
	EG(error_reporting) = levels;
	EG(user_error_handler_error_reporting) = handled_levels;
	EG(current_execute_data) = frame;
	EG(opline_before_exception) = before_exception;
	EG(exception) = exception;
	gc_protect(was_protected);
}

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
defaults *phasync_defaults_copy(defaults *source)
{
	defaults *copy = memcpy(emalloc(sizeof(defaults)), source, sizeof(defaults));
	Z_TRY_ADDREF(copy->exception_handler);
	Z_TRY_ADDREF(copy->xml_context);
	zend_stack_init(&copy->exception_handlers, sizeof(zval));
	copy->time_zone = source->time_zone ? estrdup(source->time_zone) : NULL;
	zend_string_addref(copy->locale);
	copy->ctype = source->ctype ? zend_string_copy(source->ctype) : NULL;
	if (source->stream_context) {
		copy->stream_context = php_stream_context_alloc();
		zend_hash_copy(Z_ARRVAL(copy->stream_context->options), Z_ARRVAL(source->stream_context->options), zval_add_ref);
	}
	count_wrappers(copy->wrappers = copy_table(source->wrappers), true);
	copy->filters = copy_table(source->filters);
	copy->user_filters = copy_table(source->user_filters);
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

/* ---- Callables ---- */

/* False if it is none. A call through __call() leaves `target` empty, and is looked up again each time. */
bool phasync_resolve_callable(zval *callable, zend_fcall_info_cache *target)
{
	if (!zend_is_callable_ex(callable, NULL, 0, NULL, target, NULL)) {
		return false;
	}
	zend_release_fcall_info_cache(target);
	return true;
}

void phasync_call_callable(zval *callable, zend_fcall_info_cache *target, uint32_t count, zval *arguments)
{
	zval result;
	zend_fcall_info call = { .size = sizeof(call), .function_name = *callable, .retval = &result };
	call.params = arguments;
	call.param_count = count;
	zend_call_function(&call, target->function_handler ? target : NULL);
	zval_ptr_dtor(&result);
}

/* ---- Cycles ---- */

static zend_always_inline void show(zval *value, void (*found)(void *, zend_refcounted *), void *argument)
{
	ZVAL_DEINDIRECT(value);
	if (Z_COLLECTABLE_P(value) || Z_ISREF_P(value)) {
		found(argument, Z_COUNTED_P(value));
	}
}

/* Shows `found` each object, array and reference that `holder` counts. It must not call this again meanwhile. */
void phasync_each_held(zend_refcounted *holder, void (*found)(void *, zend_refcounted *), void *argument)
{
	zval *value;
	if (GC_TYPE(holder) == IS_REFERENCE) {
		show(&((zend_reference *) holder)->val, found, argument);
	} else if (GC_TYPE(holder) == IS_ARRAY && (HashTable *) holder != &EG(symbol_table)) {
		ZEND_HASH_FOREACH_VAL((HashTable *) holder, value) {
			show(value, found, argument);
		} ZEND_HASH_FOREACH_END();
	} else if (GC_TYPE(holder) == IS_OBJECT && !(GC_FLAGS(holder) & IS_OBJ_FREE_CALLED)) {
		int count;
		HashTable *table = ((zend_object *) holder)->handlers->get_gc((zend_object *) holder, &value, &count);
		while (count--) {
			if (Z_TYPE_P(value) != IS_INDIRECT) {
				show(value, found, argument);
			}
			value++;
		}
		if (table && !(GC_FLAGS(table) & GC_IMMUTABLE)) {
			found(argument, (zend_refcounted *) table);
		}
	}
}
