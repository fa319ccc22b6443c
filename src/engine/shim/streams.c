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

/* For a stream whose resource was closed while it was held. */
void phasync_stream_finish_close(php_stream *stream)
{
	zend_resource *resource = stream->res;
	php_stream_free(stream,
		PHP_STREAM_FREE_KEEP_RSRC | (stream->is_persistent ? PHP_STREAM_FREE_CLOSE_PERSISTENT : PHP_STREAM_FREE_CLOSE));
	zend_list_delete(resource);
}

php_stream_context *phasync_stream_context(zval *value)
{
	return Z_TYPE_P(value) == IS_RESOURCE && Z_RES_TYPE_P(value) == php_le_stream_context() ? Z_RES_VAL_P(value) : NULL;
}

php_stream_context *phasync_default_context(void)
{
	return FG(default_context);
}
