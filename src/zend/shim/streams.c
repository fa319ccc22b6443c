/* Streams and sockets, whose headers ext-php-rs does not bind. */

#include <php.h>
#include <ext/standard/file.h>
#include <php_network.h>

php_stream *phasync_stream(zval *value)
{
	if (Z_TYPE_P(value) != IS_RESOURCE) {
		return NULL;
	}
	int type = Z_RES_TYPE_P(value);
	return type == php_file_le_stream() || type == php_file_le_pstream() ? Z_RES_VAL_P(value) : NULL;
}

php_stream *phasync_filtered_stream(zval *value)
{
	if (Z_TYPE_P(value) != IS_RESOURCE || Z_RES_TYPE_P(value) != php_file_le_stream_filter()) {
		return NULL;
	}
	php_stream_filter *filter = Z_RES_VAL_P(value);
	return filter->chain ? filter->chain->stream : NULL;
}

/* -1 if there is none. Not php_stream_cast(), which refuses a filtered stream. */
int phasync_stream_descriptor(php_stream *stream)
{
	php_socket_t fd = -1;
	if (!stream->ops->cast || stream->ops->cast(stream, PHP_STREAM_AS_FD_FOR_SELECT, (void **) &fd) != SUCCESS) {
		return -1;
	}
	return fd;
}

/* As stream_select() finds it, refusals included. */
int phasync_stream_select_descriptor(php_stream *stream)
{
	php_socket_t fd = -1;
	int how = PHP_STREAM_AS_FD_FOR_SELECT | PHP_STREAM_CAST_INTERNAL;
	return php_stream_cast(stream, how, (void **) &fd, false) == SUCCESS ? fd : -1;
}

bool phasync_stream_is_socket(php_stream *stream)
{
	const char *label = stream->ops->label;
	return !strncmp(label, "tcp_socket", 10) || !strcmp(label, "generic_socket") || !strcmp(label, "unix_socket")
		|| !strcmp(label, "udp_socket") || !strcmp(label, "udg_socket");
}

void phasync_stream_socket(php_stream *stream, int *fd, bool *blocking)
{
	php_netstream_data_t *socket = stream->abstract;
	*fd = socket->socket;
	*blocking = socket->is_blocked;
}

void phasync_stream_say_blocking(php_stream *stream, bool blocking)
{
	((php_netstream_data_t *) stream->abstract)->is_blocked = blocking;
}

void phasync_stream_swap_timeout(php_stream *stream, struct timeval *timeout)
{
	php_netstream_data_t *socket = stream->abstract;
	struct timeval last = socket->timeout;
	socket->timeout = *timeout;
	socket->timeout_event = 0;
	*timeout = last;
}

static int remove_if_private(zval *resource)
{
	php_stream *stream = phasync_stream(resource);
	return stream && !stream->__exposed ? ZEND_HASH_APPLY_REMOVE : ZEND_HASH_APPLY_KEEP;
}

void phasync_remove_private_streams(zval *resources)
{
	if (Z_TYPE_P(resources) == IS_ARRAY) {
		SEPARATE_ARRAY(resources);
		zend_hash_apply(Z_ARRVAL_P(resources), remove_if_private);
	}
}

bool phasync_stream_at_end(php_stream *stream)
{
	return stream->eof && stream->writepos <= stream->readpos;
}

/* php_stream_free() leaves a stream alone that says it is being freed. False if this one truly is. */
bool phasync_stream_hold(php_stream *stream)
{
	if (stream->in_free) {
		return false;
	}
	stream->in_free = 1;
	return true;
}

void phasync_stream_let_go(php_stream *stream)
{
	stream->in_free = 0;
	if (stream->res->type < 0) {
		GC_ADDREF(stream->res); /* until the close is finished */
	}
}

void phasync_stream_close_resource(php_stream *stream)
{
	zend_list_close(stream->res);
}

/* For a stream whose resource was closed while it was held. */
void phasync_stream_finish_close(php_stream *stream)
{
	zend_resource *resource = stream->res;
	php_stream_free(stream,
		PHP_STREAM_FREE_KEEP_RSRC | (stream->is_persistent ? PHP_STREAM_FREE_CLOSE_PERSISTENT : PHP_STREAM_FREE_CLOSE));
	zend_list_delete(resource);
}

/* The options of the context that `call` was given, or of the default one. */
zval *phasync_context_options(zend_execute_data *call)
{
	php_stream_context *context = FG(default_context);
	for (uint32_t number = 1; number <= ZEND_CALL_NUM_ARGS(call); number++) {
		zval *argument = ZEND_CALL_ARG(call, number);
		if (Z_TYPE_P(argument) == IS_RESOURCE && Z_RES_TYPE_P(argument) == php_le_stream_context()) {
			context = Z_RES_VAL_P(argument);
		}
	}
	return context ? &context->options : NULL;
}

/* Adds to `files` the streams that a curl handle, or the handles of a multi handle, use as a FILE. */
void phasync_curl_files(zend_object *handle, zval *files)
{
	zval *children;
	int count;
	handle->handlers->get_gc(handle, &children, &count);
	/* The next call of get_gc() uses the same buffer. */
	children = count ? memcpy(safe_emalloc(count, sizeof(zval), 0), children, count * sizeof(zval)) : NULL;
	for (zval *child = children; count--; child++) {
		php_stream *stream = phasync_stream(child);
		if (stream && stream->stdiocast) {
			if (Z_TYPE_P(files) != IS_ARRAY) {
				array_init(files);
			}
			Z_ADDREF_P(child);
			zend_hash_next_index_insert(Z_ARRVAL_P(files), child);
		} else if (Z_TYPE_P(child) == IS_OBJECT && zend_string_equals_literal(handle->ce->name, "CurlMultiHandle")) {
			if (zend_string_equals_literal(Z_OBJCE_P(child)->name, "CurlHandle")) {
				phasync_curl_files(Z_OBJ_P(child), files);
			}
		}
	}
	if (children) {
		efree(children);
	}
}

static bool (*may_map)(void);
static int (*set_file_option)(php_stream *, int, int, void *);

static int set_option_unless_mapping(php_stream *stream, int option, int value, void *argument)
{
	if (option == PHP_STREAM_OPTION_MMAP_API && value == PHP_STREAM_MMAP_SUPPORTED && !may_map()) {
		return PHP_STREAM_OPTION_RETURN_ERR;
	}
	return set_file_option(stream, option, value, argument);
}

void phasync_limit_mapping(bool (*check)(void))
{
	may_map = check;
	if (php_stream_stdio_ops.set_option != set_option_unless_mapping) {
		set_file_option = php_stream_stdio_ops.set_option;
		php_stream_stdio_ops.set_option = set_option_unless_mapping;
	}
}
