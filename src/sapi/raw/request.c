/* The fields in which PHP keeps one request to a web server. Many differ between versions. */

#include <php.h>
#include <SAPI.h>
#include <zend_smart_str.h>
#include <ext/standard/basic_functions.h>

#include "exchange.h"

#if __has_include(<ext/session/php_session.h>)
# include <ext/session/php_session.h>
# define KNOWS_SESSION
#endif

typedef struct {
	/* request.rs takes the struct for this field. */
	sapi_globals_struct sapi;
	sapi_module_struct module;
	HashTable *shutdown_functions;
	url_adapt_state_ex_t rewriters[2];
	zend_string *output_start;
	int output_start_line, output_flags, exit_status;
	__typeof__(PG(connection_status)) connection_status;
	bool html_errors, register_argc_argv, is_gc_enabled;
	/* What getlastmod() and its kin have found of the script, or -1. */
	zend_long page_uid, page_gid, page_inode;
	time_t page_mtime;
#ifdef ZEND_HAS_OOM
	zend_oom_info exhaustion;
#endif
} request;

request *phasync_sapi_new(const sapi_module_struct *module, bool html_errors, bool register_argc_argv)
{
	request *it = ecalloc(1, sizeof(request));
	it->module = *module;
	it->sapi.sapi_headers.http_response_code = 200;
	it->sapi.sapi_started = true;
	it->rewriters[0].type = 1;
	it->output_flags = PHP_OUTPUT_ACTIVATED;
	it->html_errors = html_errors;
	it->is_gc_enabled = gc_enabled();
	it->register_argc_argv = register_argc_argv;
	it->page_uid = it->page_gid = it->page_inode = it->page_mtime = -1;
	return it;
}

static void exchange_bytes(void *a, void *b, size_t size)
{
	char was[size];
	memcpy(was, a, size);
	memcpy(a, b, size);
	memcpy(b, was, size);
}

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

/* For one that is out of the engine, and stopped. */
void phasync_sapi_free(request *it)
{
	for (url_adapt_state_ex_t *one = it->rewriters; one < it->rewriters + 2; one++) {
		smart_str *parts[] = { &one->tag, &one->arg, &one->val, &one->buf, &one->result, &one->form_app, &one->url_app, &one->attr_val };
		for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
			smart_str_free(parts[i]);
		}
	}
	zval_ptr_dtor(&it->sapi.callback_func);
	it->output_start ? zend_string_release(it->output_start) : (void) 0;
	efree(it);
}

/* The session's globals are a copy of those outside the request, which keep their own references. */
void phasync_session_share(void *session, bool keeps_handler)
{
#ifdef KNOWS_SESSION
	php_ps_globals *globals = session;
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
#endif
}

void phasync_call_shutdown_function(php_shutdown_function_entry *entry, zval *result)
{
#if PHP_VERSION_ID >= 80500
	zend_call_known_fcc(&entry->fci_cache, result, entry->param_count, entry->params, NULL);
#else
	entry->fci.retval = result;
	zend_call_function(&entry->fci, &entry->fci_cache);
#endif
}
