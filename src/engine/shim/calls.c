/* Calls that the hooks make up. */

#include <php.h>
#include <zend_exceptions.h>
#include <php_network.h>

void phasync_in_frame(zend_function *function, zend_object *this, void (*action)(void *), void *argument)
{
	zend_execute_data *caller = EG(current_execute_data);
	zend_execute_data *frame = zend_vm_stack_push_call_frame(this ? ZEND_CALL_HAS_THIS : 0, function, 0, this);
	bool had_exception = EG(exception) != NULL;
	frame->prev_execute_data = caller;
	EG(current_execute_data) = frame;
	action(argument);
	EG(current_execute_data) = caller;
	zend_vm_stack_free_call_frame(frame);
	if (EG(exception) && !had_exception && caller && caller->func && ZEND_USER_CODE(caller->func->type)) {
		zend_rethrow_exception(caller);
	}
}

zend_function *phasync_renamed(zend_function *function, const char *name)
{
	zend_function *copy = memcpy(pecalloc(1, sizeof(zend_function), true), function, sizeof(zend_internal_function));
	copy->common.function_name = zend_string_init_interned(name, strlen(name), true);
	return copy;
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
