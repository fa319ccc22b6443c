/* Globals that a C function sets for the length of its call, and that Fibers do not switch. */

#include <php.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/file.h>

typedef struct {
	zend_error_handling_t error_handling;
	zend_class_entry *exception_class;
	HashTable *wrapper_errors;
	const char *user_stream_filename;
	char *host_buffer;
	size_t host_buffer_length;
	int pclose_wait;
} aside;

/* Runs `wait` with them as they are outside any call. */
void phasync_with_globals_aside(void (*wait)(void *), void *argument)
{
	aside saved = {
		EG(error_handling), EG(exception_class), FG(wrapper_errors), FG(user_stream_current_filename),
		FG(tmp_host_buf), FG(tmp_host_buf_len), FG(pclose_wait),
	};
	EG(error_handling) = EH_NORMAL;
	EG(exception_class) = NULL;
	FG(wrapper_errors) = NULL;
	FG(user_stream_current_filename) = NULL;
	FG(tmp_host_buf) = NULL;
	FG(tmp_host_buf_len) = 0;
	FG(pclose_wait) = 0;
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
	EG(error_handling) = saved.error_handling;
	EG(exception_class) = saved.exception_class;
	FG(user_stream_current_filename) = saved.user_stream_filename;
	FG(pclose_wait) = saved.pclose_wait;
	if (saved.wrapper_errors) {
		if (FG(wrapper_errors)) {
			zend_hash_destroy(FG(wrapper_errors));
			efree(FG(wrapper_errors));
		}
		FG(wrapper_errors) = saved.wrapper_errors;
	}
	if (saved.host_buffer) {
		free(FG(tmp_host_buf));
		FG(tmp_host_buf) = saved.host_buffer;
		FG(tmp_host_buf_len) = saved.host_buffer_length;
	}
}
