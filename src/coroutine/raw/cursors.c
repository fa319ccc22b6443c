/* Each "last error" and cursor that C keeps between two calls, and the settings that a coroutine inherits. */

#include <php.h>
#include <dlfcn.h>
#include <zend_smart_str.h>
#include <ext/date/php_date.h>
#include <ext/json/php_json.h>
#include <ext/pcre/php_pcre.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/php_filestat.h>

#include "modules.h"

/* ---- The globals of modules that install no header, as far as they are used ---- */

typedef struct {
	HashTable signals;
#if PHP_VERSION_ID < 80500
	int is_dispatching;
	void *head, *tail, *spares;
#else
	bool is_dispatching, has_pending, is_asynchronous;
	unsigned count;
#endif
	int last_error;
} pcntl_globals;

typedef struct {
#if PHP_VERSION_ID < 80500
	int code, owns_message;
	char *message;
#else
	zend_string *message;
	int code;
#endif
} intl_error;

typedef struct {
	void *collator, *locale, *compare, *graphemes;
	intl_error error;
} intl_globals;

typedef struct {
	zval context;
	smart_str unfinished_message;
	zend_llist *errors;
} libxml_globals;

typedef struct {
	int domain, code;
	char *message;
	int level;
	char *file;
	int line;
	char *strings[3];
	int numbers[2];
	void *parser, *node;
} xml_error;

typedef struct {
	zval subject, *unused;
	size_t position;
	void *pattern, *groups;
} mb_search;

typedef struct {
	void *encodings[3];
	HashTable patterns;
	mb_search search;
	void *options[2];
} mb_regex_globals;

/* The globals of a module that is not loaded are these, which stay empty. */
static struct {
	int *sockets, *posix;
	pcntl_globals *pcntl;
	zend_date_globals *date;
	void **openssl;
	intl_globals *intl;
	libxml_globals *libxml;
	xml_error *(*xml_last_error)(void);
	void **(*xml_handler)(void);
	void (*xml_reset_error)(xml_error *);
	mb_regex_globals *mb_regex;
	void (*mb_free_groups)(void *, int);
	zend_long *mysqli_number;
	char **mysqli_message;
} of;
static zend_long absent[32];

static zend_module_entry *module_named(const char *name)
{
	return zend_hash_str_find_ptr(&module_registry, name, strlen(name));
}

void *phasync_module_globals(const char *name, size_t least_size)
{
	zend_module_entry *module = module_named(name);
	return module && module->globals_size >= least_size ? module->globals_ptr : NULL;
}

static void *globals_of(const char *name, size_t least_size)
{
	return phasync_module_globals(name, least_size) ?: absent;
}

/* From a library that the module uses. */
static void *symbol_of(const char *name, const char *symbol)
{
	zend_module_entry *module = module_named(name);
	return module ? dlsym(module->handle ?: RTLD_DEFAULT, symbol) : NULL;
}

void phasync_find_cursors(void)
{
	of.sockets = globals_of("sockets", sizeof(int));
	of.posix = globals_of("posix", sizeof(int));
	of.pcntl = globals_of("pcntl", sizeof(pcntl_globals));
	of.date = globals_of("date", sizeof(zend_date_globals));
	of.openssl = globals_of("openssl", sizeof(void *));
	of.intl = globals_of("intl", sizeof(intl_globals));
	of.libxml = globals_of("libxml", sizeof(libxml_globals));
	of.xml_last_error = symbol_of("libxml", "__xmlLastError");
	of.xml_handler = symbol_of("libxml", "__xmlStructuredError");
	of.xml_reset_error = symbol_of("libxml", "xmlResetError");
	of.mb_regex = (void *) absent;
	of.mysqli_number = absent;
	of.mysqli_message = (void *) absent;
#ifdef KNOWS_MBSTRING
	zend_mbstring_globals *mbstring = phasync_module_globals("mbstring", sizeof(*mbstring));
	if (mbstring && (of.mb_free_groups = symbol_of("mbstring", "onig_region_free"))) {
		of.mb_regex = (mb_regex_globals *) mbstring->mb_regex_globals;
	}
#endif
#ifdef KNOWS_MYSQLI
	zend_mysqli_globals *mysqli = phasync_module_globals("mysqli", sizeof(*mysqli));
	if (mysqli) {
		of.mysqli_number = &mysqli->error_no;
		of.mysqli_message = &mysqli->error_msg;
	}
#endif
}

bool phasync_has_pending_signal(void)
{
#if PHP_VERSION_ID < 80500
	return of.pcntl->head;
#else
	return of.pcntl->has_pending;
#endif
}

/* ---- Defaults of two of those modules, for an isolate ---- */

zval *phasync_xml_context(void)
{
	return &of.libxml->context;
}

/* Those of mb_regex_encoding() and mb_regex_set_options(). */
void phasync_move_mb_regex_defaults(void *kept[4], bool saving)
{
	void **places[] = { &of.mb_regex->encodings[1], &of.mb_regex->encodings[2], &of.mb_regex->options[0], &of.mb_regex->options[1] };
	for (int i = 0; i < 4; i++) {
		*(saving ? &kept[i] : places[i]) = saving ? *places[i] : kept[i];
	}
}

/* ---- mbstring's compiled patterns. Another use of the same text, with other options, frees one ---- */

/* Leaves the module a new table. Null if there is nothing to keep. */
HashTable *phasync_take_mb_patterns(void)
{
	HashTable *patterns = &of.mb_regex->patterns;
	if (!zend_hash_num_elements(patterns)) {
		return NULL;
	}
	HashTable *taken = memcpy(emalloc(sizeof(HashTable)), patterns, sizeof(HashTable));
	zend_hash_init(patterns, 0, NULL, taken->pDestructor, false);
	return taken;
}

static void free_mb_patterns(HashTable *patterns)
{
	if (patterns) {
		zend_hash_destroy(patterns);
		efree(patterns);
	}
}

void phasync_put_mb_patterns(HashTable *taken)
{
	if (taken) {
		EXCHANGE(of.mb_regex->patterns, *taken);
		free_mb_patterns(taken);
	}
}

/* ---- Last errors and cursors ---- */

typedef struct {
	int error_type, error_line;
	zend_string *error_message, *error_file;
	php_json_error_code json;
	__typeof__(PCRE_G(error_code)) pcre;
	int sockets, posix, pcntl;
	zend_string *strtok_string;
	char *strtok_last;
	size_t strtok_length;
	zval http_headers;
	timelib_error_container *date;
	void *openssl;
	intl_error intl;
	zend_long mysqli_number;
	char *mysqli_message;
	xml_error xml;
	smart_str xml_message;
	zend_llist xml_errors;
	mb_search mb_search;
	HashTable *mb_patterns;
} cursors;

bool phasync_has_cursors(void)
{
	return PG(last_error_message) || JSON_G(error_code) || PCRE_G(error_code) || BG(strtok_string)
#if PHP_VERSION_ID >= 80400
		|| !Z_ISUNDEF(BG(last_http_headers))
#endif
		|| *of.sockets || *of.posix || of.pcntl->last_error || of.date->last_errors || *of.openssl
		|| of.intl->error.code || of.intl->error.message || *of.mysqli_number || *of.mysqli_message
		|| !Z_ISUNDEF(of.mb_regex->search.subject) || of.mb_regex->search.pattern || of.mb_regex->search.position
		|| of.libxml->unfinished_message.s || (of.libxml->errors && of.libxml->errors->count)
		|| (of.xml_last_error && of.xml_last_error()->code);
}

static void exchange(cursors *kept)
{
	EXCHANGE(PG(last_error_type), kept->error_type);
	EXCHANGE(PG(last_error_lineno), kept->error_line);
	EXCHANGE(PG(last_error_message), kept->error_message);
	EXCHANGE(PG(last_error_file), kept->error_file);
	EXCHANGE(JSON_G(error_code), kept->json);
	EXCHANGE(PCRE_G(error_code), kept->pcre);
	EXCHANGE(BG(strtok_string), kept->strtok_string);
	EXCHANGE(BG(strtok_last), kept->strtok_last);
	EXCHANGE(BG(strtok_len), kept->strtok_length);
#if PHP_VERSION_ID >= 80400
	EXCHANGE(BG(last_http_headers), kept->http_headers);
#endif
	EXCHANGE(*of.sockets, kept->sockets);
	EXCHANGE(*of.posix, kept->posix);
	EXCHANGE(of.pcntl->last_error, kept->pcntl);
	EXCHANGE(of.date->last_errors, kept->date);
	EXCHANGE(*of.openssl, kept->openssl);
	EXCHANGE(of.intl->error, kept->intl);
	EXCHANGE(*of.mysqli_number, kept->mysqli_number);
	EXCHANGE(*of.mysqli_message, kept->mysqli_message);
	EXCHANGE(of.mb_regex->search, kept->mb_search);
	EXCHANGE(of.libxml->unfinished_message, kept->xml_message);
	if (of.xml_last_error) {
		xml_error *last = of.xml_last_error();
		EXCHANGE(*last, kept->xml);
	}
	zend_llist *errors = of.libxml->errors;
	if (errors) {
		EXCHANGE(errors->head, kept->xml_errors.head);
		EXCHANGE(errors->tail, kept->xml_errors.tail);
		EXCHANGE(errors->count, kept->xml_errors.count);
		kept->xml_errors.dtor = errors->dtor;
	}
}

/* Leaves the engine with none. Null if it has none. */
cursors *phasync_take_cursors(void)
{
	if (!phasync_has_cursors()) {
		return NULL;
	}
	cursors *kept = ecalloc(1, sizeof(cursors));
	kept->mb_patterns = of.mb_regex->search.pattern ? phasync_take_mb_patterns() : NULL;
	exchange(kept);
	return kept;
}

static void free_date_messages(timelib_error_message *messages, int count)
{
	while (count--) {
		efree(messages[count].message);
	}
	messages ? efree(messages) : (void) 0;
}

void phasync_free_cursors(cursors *kept)
{
	zend_string *strings[] = { kept->error_message, kept->error_file, kept->strtok_string };
	for (int i = 0; i < 3; i++) {
		strings[i] ? zend_string_release(strings[i]) : (void) 0;
	}
	zval_ptr_dtor_nogc(&kept->http_headers);
	if (kept->date) {
		free_date_messages(kept->date->error_messages, kept->date->error_count);
		free_date_messages(kept->date->warning_messages, kept->date->warning_count);
		efree(kept->date);
	}
	free(kept->openssl);
#if PHP_VERSION_ID < 80500
	kept->intl.message && kept->intl.owns_message ? efree(kept->intl.message) : (void) 0;
#else
	kept->intl.message ? zend_string_release(kept->intl.message) : (void) 0;
#endif
	kept->mysqli_message ? efree(kept->mysqli_message) : (void) 0;
	zval_ptr_dtor_nogc(&kept->mb_search.subject);
	kept->mb_search.groups ? of.mb_free_groups(kept->mb_search.groups, 1) : (void) 0;
	free_mb_patterns(kept->mb_patterns);
	smart_str_free(&kept->xml_message);
	zend_llist_destroy(&kept->xml_errors);
	kept->xml.code ? of.xml_reset_error(&kept->xml) : (void) 0;
	efree(kept);
}

/* Frees `kept`, and those that the engine had. */
void phasync_put_cursors(cursors *kept)
{
	exchange(kept);
	phasync_put_mb_patterns(kept->mb_patterns);
	kept->mb_patterns = NULL;
	phasync_free_cursors(kept);
}

void phasync_forget_stat(void)
{
	if (BG(CurrentStatFile) || BG(CurrentLStatFile)) {
		php_clear_stat_cache(false, NULL, 0);
	}
}

/* ---- Inherited settings ---- */

/* That of libxml_use_internal_errors(). All is 0 while that is off. */
typedef struct {
	void *handler;
	size_t error_size;
	llist_dtor_func_t free_error;
} xml_mode;

void phasync_read_xml_mode(xml_mode *mode)
{
	zend_llist *errors = of.xml_handler ? of.libxml->errors : NULL;
	*mode = errors ? (xml_mode) { *of.xml_handler(), errors->size, errors->dtor } : (xml_mode) { 0 };
}

void phasync_set_xml_mode(const xml_mode *mode)
{
	if (of.xml_handler && !mode->error_size != !of.libxml->errors) {
		*of.xml_handler() = mode->handler;
		if (mode->error_size) {
			zend_llist_init(of.libxml->errors = emalloc(sizeof(zend_llist)), mode->error_size, mode->free_error, false);
		} else {
			zend_llist_destroy(of.libxml->errors);
			efree(of.libxml->errors);
			of.libxml->errors = NULL;
		}
	}
}

static zend_ini_entry *error_reporting(void)
{
	zend_string *name = ZSTR_KNOWN(ZEND_STR_ERROR_REPORTING);
	return EG(error_reporting_ini_entry) ?: (EG(error_reporting_ini_entry) = zend_hash_find_ptr(EG(ini_directives), name));
}

zend_string *phasync_reporting_setting(void)
{
	return error_reporting()->value;
}

/* As error_reporting() does. The setting has a reference of its own to each value but the original. */
void phasync_set_reporting_setting(zend_string *value)
{
	zend_ini_entry *setting = error_reporting();
	if (setting->value == value) {
		return;
	}
	if (!setting->modified) {
		if (!EG(modified_ini_directives)) {
			ALLOC_HASHTABLE(EG(modified_ini_directives));
			zend_hash_init(EG(modified_ini_directives), 8, NULL, NULL, false);
		}
		zend_hash_add_ptr(EG(modified_ini_directives), setting->name, setting);
		setting->orig_value = setting->value;
		setting->orig_modifiable = setting->modifiable;
		setting->modified = true;
	} else if (setting->value && setting->value != setting->orig_value) {
		zend_string_release(setting->value);
	}
	setting->value = value && value != setting->orig_value ? zend_string_copy(value) : value;
}
