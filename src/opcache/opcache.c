/* Calls the handler of an internal function in a frame that no observer sees. */

#include <php.h>

void phasync_call_unobserved(zend_function *function, zval *result, uint32_t count, zval *arguments)
{
	zend_execute_data *frame = zend_vm_stack_push_call_frame(ZEND_CALL_TOP_FUNCTION, function, count, NULL);
	memcpy(ZEND_CALL_ARG(frame, 1), arguments, count * sizeof(zval));
	frame->prev_execute_data = EG(current_execute_data);
	EG(current_execute_data) = frame;
	function->internal_function.handler(frame, result);
	EG(current_execute_data) = frame->prev_execute_data;
	zend_vm_stack_free_call_frame(frame);
}
