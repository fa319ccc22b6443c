/* Globals that a C function sets for the length of its call, and that Fibers do not switch. */

#include <php.h>
#include <zend_language_scanner.h>
#include <ext/pcre/php_pcre.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/file.h>

#include "modules.h"

HashTable *phasync_take_mb_patterns(void);
void phasync_put_mb_patterns(HashTable *taken);

/* ---- Those of a function that blocks ---- */

typedef struct {
	zend_error_handling_t error_handling;
	zend_class_entry *exception_class;
	HashTable *wrapper_errors;
	const char *user_stream_filename;
	char *host_buffer;
	size_t host_buffer_length;
	int pclose_wait;
} of_call;

static zend_always_inline void exchange_call(of_call *kept)
{
	EXCHANGE(EG(error_handling), kept->error_handling);
	EXCHANGE(EG(exception_class), kept->exception_class);
	EXCHANGE(FG(wrapper_errors), kept->wrapper_errors);
	EXCHANGE(FG(user_stream_current_filename), kept->user_stream_filename);
	EXCHANGE(FG(tmp_host_buf), kept->host_buffer);
	EXCHANGE(FG(tmp_host_buf_len), kept->host_buffer_length);
	EXCHANGE(FG(pclose_wait), kept->pclose_wait);
}

static zend_always_inline void put_call(of_call *kept)
{
	exchange_call(kept);
	if (kept->wrapper_errors) {
		zend_hash_destroy(kept->wrapper_errors);
		efree(kept->wrapper_errors);
	}
	kept->host_buffer ? free(kept->host_buffer) : (void) 0;
}

/* Runs `wait` with them as they are outside any call. */
void phasync_with_globals_aside(void (*wait)(void *), void *argument)
{
	of_call kept = { EH_NORMAL };
	exchange_call(&kept);
#if PHP_VERSION_ID >= 80400
	/* The http wrapper clears these when it starts, and overwrites them unseen when it ends. */
	zval http_headers;
	ZVAL_COPY_VALUE(&http_headers, &BG(last_http_headers));
	ZVAL_UNDEF(&BG(last_http_headers));
#endif

	wait(argument);

#if PHP_VERSION_ID >= 80400
	zval_ptr_dtor(&BG(last_http_headers));
	ZVAL_COPY_VALUE(&BG(last_http_headers), &http_headers);
#endif
	put_call(&kept);
}

/* ---- Those of the compiler, under an error handler ---- */

typedef struct {
	zend_php_scanner_globals scanner;
	zend_compiler_globals compiler;
} of_compiler;

static void exchange_compiler(of_compiler *kept)
{
	EXCHANGE(language_scanner_globals, kept->scanner);
#define FIELD(name) EXCHANGE(CG(name), kept->compiler.name)
	FIELD(loop_var_stack); FIELD(delayed_oplines_stack); FIELD(short_circuiting_opnums);
	FIELD(active_class_entry); FIELD(active_op_array); FIELD(compiled_filename); FIELD(zend_lineno);
	FIELD(parse_error); FIELD(in_compilation); FIELD(increment_lineno); FIELD(encoding_declared);
	FIELD(doc_comment); FIELD(extra_fn_flags); FIELD(context); FIELD(file_context);
	FIELD(ast); FIELD(ast_arena); FIELD(memoized_exprs); FIELD(memoize_mode);
#undef FIELD
}

static of_compiler *take_compiler(void)
{
	of_compiler *kept = ecalloc(1, sizeof(of_compiler));
	zend_stack_init(&kept->compiler.loop_var_stack, CG(loop_var_stack).size);
	zend_stack_init(&kept->compiler.delayed_oplines_stack, CG(delayed_oplines_stack).size);
	zend_stack_init(&kept->compiler.short_circuiting_opnums, CG(short_circuiting_opnums).size);
	exchange_compiler(kept);
	return kept;
}

static void put_compiler(of_compiler *kept)
{
	exchange_compiler(kept);
	zend_stack_destroy(&kept->compiler.loop_var_stack);
	zend_stack_destroy(&kept->compiler.delayed_oplines_stack);
	zend_stack_destroy(&kept->compiler.short_circuiting_opnums);
	efree(kept);
}

/* ---- The match that PCRE lends to one call at a time ---- */

static pcre2_code *any_pattern;
static pcre2_match_data *lent_match;

static size_t match_size(void)
{
	return 2 * pcre2_get_ovector_count(lent_match) * sizeof(PCRE2_SIZE);
}

/* Null if it is not lent. */
static void *take_match(void)
{
	pcre2_match_data *match = php_pcre_create_match_data(1, any_pattern);
	php_pcre_free_match_data(match);
	if (match == lent_match) {
		return NULL;
	}
	php_pcre_free_match_data(lent_match);
	return memcpy(emalloc(match_size()), pcre2_get_ovector_pointer(lent_match), match_size());
}

static void put_match(void *offsets)
{
	pcre2_match_data *match = php_pcre_create_match_data(1, any_pattern);
	match != lent_match ? php_pcre_free_match_data(match) : (void) 0;
	memcpy(pcre2_get_ovector_pointer(lent_match), offsets, match_size());
	efree(offsets);
}

/* ---- Those of any function that calls PHP code ---- */

/* These two modules install no header. */
typedef struct {
	void *collator, *locale, *compare;
} intl_globals;

typedef struct {
#if PHP_VERSION_ID < 80500
	HashTable encoders[3];
#endif
	struct {
		void *type_map;
		int namespaces, version;
		void *description;
		/* Their order differs between versions. */
		char error_code_object_and_switch[sizeof(char *) + sizeof(zval) + (PHP_VERSION_ID < 80400 ? sizeof(void *) : 1)];
	} __attribute__((packed)) call;
	char cache_switches[2];
	void *cache[4];
	struct { void *encoding, *class_map; int features; } options;
	HashTable descriptions;
	struct { int count; void *map; } references;
} soap_globals;

static intl_globals *intl;
static soap_globals *soap;

typedef struct {
	of_call call;
	__typeof__(EG(fake_scope)) fake_scope;
	zend_object *previous_exception;
	zend_string *filename_override;
	zend_long line_override;
	bool records_errors, in_error_log, in_user_include;
	uint32_t error_count;
	zend_error_info **errors;
	zend_fcall_info compare;
	zend_fcall_info_cache compare_cache;
	unsigned serialize_lock;
	__typeof__(BG(serialize)) serialize;
	__typeof__(BG(unserialize)) unserialize;
	zend_class_entry *linking;
	HashTable *delayed_autoloads;
	void *collator, *collate;
	/* Each of these is null unless it is in use. */
	soap_globals *soap;
	of_compiler *compiler;
	void *match;
	HashTable *mb_patterns;
} aside;

void phasync_find_aside(void)
{
	int error;
	PCRE2_SIZE offset;
	intl = phasync_module_globals("intl", sizeof(intl_globals));
	soap = phasync_module_globals("soap", sizeof(soap_globals));
	any_pattern = any_pattern ?: pcre2_compile((PCRE2_SPTR) "", 0, 0, &error, &offset, NULL);
	php_pcre_free_match_data(lent_match = php_pcre_create_match_data(1, any_pattern));
}

static void exchange(aside *kept)
{
	EXCHANGE(EG(fake_scope), kept->fake_scope);
	EXCHANGE(EG(prev_exception), kept->previous_exception);
	EXCHANGE(EG(filename_override), kept->filename_override);
	EXCHANGE(EG(lineno_override), kept->line_override);
	EXCHANGE(EG(record_errors), kept->records_errors);
	EXCHANGE(EG(num_errors), kept->error_count);
	EXCHANGE(EG(errors), kept->errors);
	EXCHANGE(PG(in_error_log), kept->in_error_log);
	EXCHANGE(PG(in_user_include), kept->in_user_include);
	EXCHANGE(BG(user_compare_fci), kept->compare);
	EXCHANGE(BG(user_compare_fci_cache), kept->compare_cache);
	EXCHANGE(BG(serialize_lock), kept->serialize_lock);
	EXCHANGE(BG(serialize), kept->serialize);
	EXCHANGE(BG(unserialize), kept->unserialize);
	EXCHANGE(CG(current_linking_class), kept->linking);
	EXCHANGE(CG(delayed_autoloads), kept->delayed_autoloads);
	if (intl) {
		EXCHANGE(intl->collator, kept->collator);
		EXCHANGE(intl->compare, kept->collate);
	}
	if (kept->soap) {
		EXCHANGE(soap->call, kept->soap->call);
		EXCHANGE(soap->options, kept->soap->options);
		EXCHANGE(soap->references, kept->soap->references);
	}
}

/* The functions that a caller has found on the stack, whose state no global gives away. */
enum { PCRE_CALLBACK = 1, MB_CALLBACK = 2, SOAP_CALL = 4 };

/* Leaves them as they are outside any call. Null if they are. */
aside *phasync_take_aside(int callers)
{
	bool is_any = callers || EG(error_handling) != EH_NORMAL || EG(fake_scope) || EG(prev_exception)
		|| EG(filename_override) || EG(record_errors) || PG(in_error_log) || PG(in_user_include)
		|| FG(user_stream_current_filename) || (FG(wrapper_errors) && zend_hash_num_elements(FG(wrapper_errors)))
		|| BG(user_compare_fci).size || BG(serialize_lock) || BG(serialize).level || BG(unserialize).level
		|| (CG(delayed_autoloads) && zend_hash_num_elements(CG(delayed_autoloads)))
		|| CG(current_linking_class) || CG(compiled_filename) || (intl && intl->collator);
	if (!is_any) {
		return NULL;
	}
	aside *kept = ecalloc(1, sizeof(aside));
	kept->line_override = -1;
	if (soap && (callers & SOAP_CALL)) {
		kept->soap = ecalloc(1, sizeof(soap_globals));
		kept->soap->call.version = 1;
	}
	kept->compiler = CG(compiled_filename) ? take_compiler() : NULL;
	kept->match = callers & PCRE_CALLBACK ? take_match() : NULL;
	kept->mb_patterns = callers & MB_CALLBACK ? phasync_take_mb_patterns() : NULL;
	exchange_call(&kept->call);
	exchange(kept);
	return kept;
}

void phasync_put_aside(aside *kept)
{
	exchange(kept);
	put_call(&kept->call);
	if (kept->delayed_autoloads) {
		zend_hash_destroy(kept->delayed_autoloads);
		efree(kept->delayed_autoloads);
	}
	kept->soap ? efree(kept->soap) : (void) 0;
	kept->compiler ? put_compiler(kept->compiler) : (void) 0;
	kept->match ? put_match(kept->match) : (void) 0;
	phasync_put_mb_patterns(kept->mb_patterns);
	efree(kept);
}

/* For a call that will never go on: frees what the end of the request does not. */
void phasync_abandon_aside(aside *kept)
{
	free(kept->call.host_buffer);
	if (kept->mb_patterns) {
		zend_hash_destroy(kept->mb_patterns);
	}
}
