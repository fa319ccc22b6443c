/* The engine's output handlers: copies of one, and the functions of PHP with some of them left out. */

#include <php.h>

static __typeof__(((php_output_handler *) 0)->func.internal(0, 0)) pass_on(void **_, php_output_context *context)
{
	context->out = context->in;
	context->in = (php_output_buffer) { 0 };
	return SUCCESS;
}

/* An empty one with the same callback. One that is written in C has state of its own, so its copy only collects. */
php_output_handler *phasync_output_copy(php_output_handler *source)
{
	php_output_handler *copy = ecalloc(1, sizeof(php_output_handler));
	copy->name = source ? zend_string_copy(source->name) : ZSTR_EMPTY_ALLOC();
	copy->flags = source ? source->flags | PHP_OUTPUT_HANDLER_STARTED : PHP_OUTPUT_HANDLER_DISABLED;
	copy->func.internal = pass_on;
	if (copy->flags & PHP_OUTPUT_HANDLER_USER) {
		size_t size = sizeof(php_output_handler_user_func_t);
		copy->size = source->size;
		copy->func.user = memcpy(emalloc(size), source->func.user, size);
		copy->func.user->fci.params = NULL;
		copy->func.user->fci.param_count = 0;
		Z_TRY_ADDREF(copy->func.user->zoh);
	}
	return copy;
}

/* Adds to what it holds, and runs no callback. */
void phasync_output_insert(php_output_handler *handler, bool in_front, const char *data, size_t length)
{
	php_output_buffer *buffer = &handler->buffer;
	if (buffer->size - buffer->used <= length) {
		buffer->data = safe_erealloc(buffer->data, 1, buffer->size, length + 1);
		buffer->size += length + 1;
	}
	if (in_front) {
		memmove(buffer->data + length, buffer->data, buffer->used);
	}
	memcpy(buffer->data + (in_front ? 0 : buffer->used), data, length);
	buffer->used += length;
}

/* Runs `action`, which must write nothing, as if the lowest `count` handlers were not there. */
void phasync_output_without(int count, void (*action)(void *), void *argument)
{
	php_output_handler **all = OG(handlers).elements, *active = OG(active);
	int top = OG(handlers).top;
	count = MIN(count, top);
	OG(handlers).elements = all + count;
	OG(handlers).top -= count;
	OG(active) = top > count ? active : NULL;
	for (int level = count; level < top; level++) {
		all[level]->level = level - count;
	}
	volatile bool has_failed = false;
	zend_try {
		action(argument);
	} zend_catch {
		has_failed = true;
	} zend_end_try();
	/* When memory runs out, the engine discards those that it sees. */
	OG(handlers).elements = all;
	OG(handlers).top += count;
	for (int level = count; level < OG(handlers).top; level++) {
		all[level]->level = level;
	}
	if (has_failed) {
		OG(active) = OG(handlers).top ? all[OG(handlers).top - 1] : NULL;
		zend_bailout();
	}
	OG(active) = active;
}

void phasync_output_notice(const char *message)
{
	php_error_docref("ref.outcontrol", E_NOTICE, "%s", message);
}
