/* What PHP keeps for one request to a web server, as a set that can take the place of the process's own. */

#include <php.h>
#include <SAPI.h>
#include <php_main.h>
#include <zend_smart_str.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/head.h>

#include "exchange.h"

#if __has_include(<ext/session/php_session.h>)
# include <ext/session/php_session.h>
# define KNOWS_SESSION
#endif

/* As in request.rs. */
typedef struct {
	size_t (*write)(const char *, size_t);
	void (*flush)(void *);
	size_t (*read)(char *, size_t);
	int (*send_headers)(sapi_headers_struct *);
	void (*log)(const char *, int);
	int (*activate)(void);
	char *(*getenv)(const char *, size_t);
} server;

enum { GET, POST, COOKIE, SERVER, ENV, REQUEST, FILES, SESSION, SUPERGLOBALS };
/* ext/filter installs no header. Its globals start with a copy of the POST, GET, COOKIE, ENV and SERVER arrays. */
enum { FILTER_SERVER = 4, FILTER_ARRAYS };
enum { HTTP_GLOBALS = sizeof(PG(http_globals)) / sizeof(zval) };

typedef struct {
	sapi_globals_struct sapi;
	sapi_module_struct module;
	zval superglobals[SUPERGLOBALS], http_globals[HTTP_GLOBALS], filtered[FILTER_ARRAYS];
	HashTable *shutdown_functions;
	url_adapt_state_ex_t rewriters[2];
	zend_string *output_start, *session_id_constant;
	int output_start_line, output_flags, exit_status;
	__typeof__(PG(connection_status)) connection_status;
	bool html_errors, register_argc_argv, is_gc_enabled;
	/* What getlastmod() and its kin have found of the script, or -1. */
	zend_long page_uid, page_gid, page_inode;
	time_t page_mtime;
#ifdef ZEND_HAS_OOM
	zend_oom_info exhaustion;
#endif
	/* These stay where they are. */
	zval variables;
	bool has_realm;
} request;

static zend_string *names[SUPERGLOBALS];
static zend_auto_global *makers[SUPERGLOBALS];
static zend_module_entry *session;
static zval *filter;
static request *starting;

/* For start-up. */
void phasync_sapi_prepare(void)
{
	static const char *all[] = { "_GET", "_POST", "_COOKIE", "_SERVER", "_ENV", "_REQUEST", "_FILES", "_SESSION" };
	for (int i = 0; i < SUPERGLOBALS; i++) {
		names[i] = zend_string_init(all[i], strlen(all[i]), true);
		GC_MAKE_PERSISTENT_LOCAL(names[i]);
		makers[i] = zend_hash_find_ptr(CG(auto_globals), names[i]);
	}
	/* This setting has the address of those globals, and the place of the field after the arrays. */
	zend_ini_entry *setting = zend_hash_str_find_ptr(EG(ini_directives), ZEND_STRL("filter.default"));
	filter = setting && (size_t) setting->mh_arg1 == FILTER_ARRAYS * sizeof(zval) ? setting->mh_arg2 : NULL;
	session = zend_hash_str_find_ptr(&module_registry, ZEND_STRL("session"));
}

static int keep_header(sapi_header_struct *header, sapi_header_op_enum op, sapi_headers_struct *all)
{
	return SAPI_HEADER_ADD;
}

/* Null if it is missing or empty. */
static char *given(request *it, const char *name)
{
	zval *found = zend_hash_str_find(Z_ARRVAL(it->variables), name, strlen(name));
	return found && Z_TYPE_P(found) == IS_STRING && Z_STRLEN_P(found) ? Z_STRVAL_P(found) : NULL;
}

static char *read_cookies(void)
{
	return given(starting, "HTTP_COOKIE");
}

/* PHP adds a few more in place. A script's own change makes a copy, so what `given` points to stays. */
static void register_variables(zval *array)
{
	zval_ptr_dtor(array);
	ZVAL_COPY(array, &starting->variables);
}

/* Takes over `variables`, which is what $_SERVER starts as. */
request *phasync_sapi_new(const server *server, zval *variables, bool html_errors, bool register_argc_argv, bool has_realm)
{
	request *it = ecalloc(1, sizeof(request));
	ZVAL_COPY_VALUE(&it->variables, variables);
	it->module = (sapi_module_struct) {
		.name = "phasync",
		.ub_write = server->write,
		.flush = server->flush,
		.read_post = server->read,
		.send_headers = server->send_headers,
		.log_message = server->log,
		.activate = server->activate,
		.header_handler = keep_header,
		.getenv = server->getenv,
		.read_cookies = read_cookies,
		.register_server_variables = register_variables,
	};
	it->sapi.server_context = it;
	it->sapi.sapi_headers.http_response_code = 200;
	it->sapi.sapi_started = true;
	it->rewriters[0].type = 1;
	it->output_flags = PHP_OUTPUT_ACTIVATED;
	it->has_realm = has_realm;
	it->html_errors = html_errors;
	it->is_gc_enabled = gc_enabled();
	it->register_argc_argv = register_argc_argv;
	it->page_uid = it->page_gid = it->page_inode = it->page_mtime = -1;
	return it;
}

/* The session module changes the constant SID in place. A realm has its own. */
static void exchange_session_id(request *it)
{
	zend_constant *constant = zend_hash_str_find_ptr(EG(zend_constants), ZEND_STRL("SID"));
	if (constant && ZEND_CONSTANT_MODULE_NUMBER(constant) != PHP_USER_CONSTANT && Z_TYPE(constant->value) == IS_STRING) {
		zend_string *was = Z_STR(constant->value);
		ZVAL_STR(&constant->value, it->session_id_constant ? it->session_id_constant : ZSTR_EMPTY_ALLOC());
		it->session_id_constant = was;
	}
}

/* The superglobals are in the table of global variables, which is the isolate's. */
void phasync_sapi_exchange_superglobals(request *it)
{
	if (!it->has_realm) {
		exchange_session_id(it);
	}
	for (int i = 0; i < SUPERGLOBALS; i++) {
		zval *kept = &it->superglobals[i], *entry = zend_hash_find_known_hash(&EG(symbol_table), names[i]), was;
		if (entry) {
			zval *live = Z_TYPE_P(entry) == IS_INDIRECT ? Z_INDIRECT_P(entry) : entry;
			ZVAL_COPY_VALUE(&was, live);
			ZVAL_COPY_VALUE(live, kept);
			ZVAL_COPY_VALUE(kept, &was);
			if (Z_ISUNDEF_P(entry)) {
				ZVAL_NULL(entry);
				zend_hash_del(&EG(symbol_table), names[i]);
			}
		} else if (!Z_ISUNDEF_P(kept)) {
			zend_hash_add_new(&EG(symbol_table), names[i], kept);
			ZVAL_UNDEF(kept);
		}
	}
}

static void exchange_bytes(void *a, void *b, size_t size)
{
	char was[size];
	memcpy(was, a, size);
	memcpy(a, b, size);
	memcpy(b, was, size);
}

/* All but the superglobals. */
void phasync_sapi_exchange(request *it)
{
	exchange_bytes(&sapi_globals, &it->sapi, offsetof(sapi_globals_struct, global_stat));
#define SAPI(field) EXCHANGE(SG(field), it->sapi.field)
	SAPI(rfc1867_uploaded_files); SAPI(sapi_started); SAPI(global_request_time); SAPI(callback_func); SAPI(fci_cache);
#if PHP_VERSION_ID >= 80400
	SAPI(request_parse_body_context);
#endif
#define MODULE(field) EXCHANGE(sapi_module.field, it->module.field)
	MODULE(name); MODULE(ub_write); MODULE(flush); MODULE(read_post); MODULE(send_headers); MODULE(header_handler);
	MODULE(getenv); MODULE(read_cookies); MODULE(register_server_variables); MODULE(phpinfo_as_text);
	MODULE(activate); MODULE(deactivate); MODULE(get_request_time); MODULE(log_message);
	exchange_bytes(PG(http_globals), it->http_globals, sizeof(it->http_globals));
	if (filter) {
		exchange_bytes(filter, it->filtered, sizeof(it->filtered));
	}
	exchange_bytes(&BG(url_adapt_session_ex), &it->rewriters[0], offsetof(url_adapt_state_ex_t, tags));
	exchange_bytes(&BG(url_adapt_output_ex), &it->rewriters[1], offsetof(url_adapt_state_ex_t, tags));
	EXCHANGE(BG(user_shutdown_function_names), it->shutdown_functions);
#define PAGE(field) EXCHANGE(BG(field), it->field)
	PAGE(page_uid); PAGE(page_gid); PAGE(page_inode); PAGE(page_mtime);
	EXCHANGE(OG(output_start_filename), it->output_start);
	EXCHANGE(OG(output_start_lineno), it->output_start_line);
	EXCHANGE(OG(flags), it->output_flags);
	EXCHANGE(EG(exit_status), it->exit_status);
	EXCHANGE(PG(connection_status), it->connection_status);
	EXCHANGE(PG(html_errors), it->html_errors);
	EXCHANGE(PG(register_argc_argv), it->register_argc_argv);
	it->is_gc_enabled = gc_enable(it->is_gc_enabled);
#ifdef ZEND_HAS_OOM
	/* A lack of memory that has yet to be raised is that of the request which met it. */
	EXCHANGE(EG(delayed_oom), it->exhaustion);
	if (EG(delayed_oom).state == ZEND_OOM_STATE_PENDING) {
		zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
	}
#endif
}

/* For the one that is in the engine, as are the functions below. What it reports is of no line of code. */
void phasync_sapi_start(request *it)
{
	zend_execute_data *frame = EG(current_execute_data);
	EG(current_execute_data) = NULL;
	PG(during_request_startup) = true;
	starting = it;
#ifdef KNOWS_SESSION
	/* The body is whole by now, and a wait for the session's lock here would hold up the worker. */
	if (session) {
		((php_ps_globals *) session->globals_ptr)->rfc1867_enabled = false;
	}
#endif

	char *length = given(it, "CONTENT_LENGTH");
	SG(request_info).request_method = given(it, "REQUEST_METHOD");
	SG(request_info).query_string = given(it, "QUERY_STRING");
	/* Phar::webPhar() finds its path there, under any server that it does not know by name. */
	SG(request_info).request_uri = given(it, "DOCUMENT_URI");
	SG(request_info).path_translated = given(it, "SCRIPT_FILENAME");
	SG(request_info).content_type = given(it, "CONTENT_TYPE");
	SG(request_info).content_length = length ? ZEND_ATOL(length) : 0;
	php_handle_auth_data(given(it, "HTTP_AUTHORIZATION"));
	sapi_activate();
	if (PG(expose_php) && !SG(headers_sent)) {
		sapi_add_header(SAPI_PHP_VERSION_HEADER, sizeof(SAPI_PHP_VERSION_HEADER) - 1, true);
	}

	/* php_hash_environment() would have the compiler make some of them again, in whichever request is then running. */
	for (int i = GET; i <= FILES; i++) {
		if (i != ENV) {
			makers[i]->auto_global_callback(names[i]);
		}
	}
	zval *environment = &it->http_globals[TRACK_VARS_ENV];
	if (Z_TYPE_P(environment) == IS_ARRAY) {
		ZVAL_COPY(&PG(http_globals)[TRACK_VARS_ENV], environment);
		Z_TRY_ADDREF_P(environment);
		zend_hash_update(&EG(symbol_table), names[ENV], environment);
	}
	if (filter) {
		ZVAL_COPY(filter + FILTER_SERVER, &it->variables);
	}

	PG(during_request_startup) = false;
	EG(current_execute_data) = frame;
}

/* The session's globals are a copy of those outside the request, which keep their own references. */
void phasync_session_share(bool keeps_handler)
{
#ifdef KNOWS_SESSION
	if (session) {
		php_ps_globals *globals = session->globals_ptr;
		zval *handlers = (zval *) &globals->mod_user_names;
		for (size_t i = 0; i < sizeof(globals->mod_user_names) / sizeof(zval); i++) {
			if (keeps_handler) {
				Z_TRY_ADDREF(handlers[i]);
			} else {
				ZVAL_UNDEF(&handlers[i]);
			}
		}
		globals->mod_user_class_name ? (void) zend_string_addref(globals->mod_user_class_name) : (void) 0;
# if PHP_VERSION_ID >= 80300
		globals->session_started_filename = NULL;
# endif
	}
#endif
}

bool phasync_sapi_has_shutdown_functions(void)
{
	return BG(user_shutdown_function_names) && zend_hash_num_elements(BG(user_shutdown_function_names));
}

/* One may register more. PHP's own loop would take a fatal error for the end of the list. */
void phasync_sapi_call_shutdown_functions(void)
{
	HashTable *all = BG(user_shutdown_function_names);
	for (uint32_t i = 0; all && i < all->nNumUsed && !EG(exception); i++) {
		zval *slot = ZEND_HASH_ELEMENT(all, i), result;
		if (!Z_ISUNDEF_P(slot)) {
			php_shutdown_function_entry *entry = Z_PTR_P(slot);
			ZVAL_UNDEF(&result);
#if PHP_VERSION_ID >= 80500
			zend_call_known_fcc(&entry->fci_cache, &result, entry->param_count, entry->params, NULL);
#else
			entry->fci.retval = &result;
			zend_call_function(&entry->fci, &entry->fci_cache);
#endif
			zval_ptr_dtor(&result);
		}
	}
}

/* Lets go of all through which it can hold an object. */
void phasync_sapi_release_objects(void)
{
	HashTable *functions = BG(user_shutdown_function_names);
	BG(user_shutdown_function_names) = NULL;
	if (functions) {
		zend_hash_destroy(functions);
		FREE_HASHTABLE(functions);
	}
	zend_hash_del_ind(&EG(symbol_table), names[SESSION]);
}

/* For one that is out of the engine, and stopped. */
void phasync_sapi_free(request *it)
{
	for (int i = 0; i < SUPERGLOBALS; i++) {
		zval_ptr_dtor(&it->superglobals[i]);
	}
	for (int i = 0; i < HTTP_GLOBALS; i++) {
		zval_ptr_dtor(&it->http_globals[i]);
	}
	for (int i = 0; i < FILTER_ARRAYS; i++) {
		zval_ptr_dtor(&it->filtered[i]);
	}
	for (url_adapt_state_ex_t *one = it->rewriters; one < it->rewriters + 2; one++) {
		smart_str *parts[] = { &one->tag, &one->arg, &one->val, &one->buf, &one->result, &one->form_app, &one->url_app, &one->attr_val };
		for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
			smart_str_free(parts[i]);
		}
	}
	zval_ptr_dtor(&it->sapi.callback_func);
	it->output_start ? zend_string_release(it->output_start) : (void) 0;
	it->session_id_constant ? zend_string_release(it->session_id_constant) : (void) 0;
	zval_ptr_dtor(&it->variables);
	efree(it);
}

/* For one that is out of the engine, and that the process will never go on with. */
void phasync_sapi_remove_uploads(request *it)
{
	zend_string *path;
	if (it->sapi.rfc1867_uploaded_files) {
		ZEND_HASH_FOREACH_STR_KEY(it->sapi.rfc1867_uploaded_files, path) {
			unlink(ZSTR_VAL(path));
		} ZEND_HASH_FOREACH_END();
	}
}
