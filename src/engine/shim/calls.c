/* Arguments, closures and classes: what the engine offers as macros, or needs setjmp for. */

#include <php.h>
#include <zend_attributes.h>
#include <zend_closures.h>
#include <zend_exceptions.h>

bool phasync_parse_float(zval *argument, uint32_t number, double *value)
{
	return zend_parse_arg_double(argument, value, NULL, false, number);
}

zend_string *phasync_parse_string(zval *argument, uint32_t number)
{
	zend_string *text;
	return zend_parse_arg_str(argument, &text, false, number) ? text : NULL;
}

bool phasync_parse_int(zval *argument, uint32_t number, zend_long *value)
{
	return zend_parse_arg_long(argument, value, NULL, false, number);
}

const char *phasync_type_name(zval *value)
{
	return zend_zval_type_name(value);
}

void phasync_release(zend_object *object)
{
	OBJ_RELEASE(object);
}

void phasync_call(zend_object *closure, zval *result, uint32_t count, zval *arguments)
{
	zend_class_entry *scope;
	zend_function *function;
	zend_object *this;
	closure->handlers->get_closure(closure, &scope, &function, &this, false);
	zend_call_known_function(function, this, scope, result, count, arguments, NULL);
	if (Z_ISREF_P(result)) {
		zend_unwrap_reference(result);
	}
}

void phasync_call_on(zend_object *closure, zend_object *object, zval *result, uint32_t count, zval *arguments)
{
	zend_function *method = (zend_function *) zend_get_closure_method_def(closure);
	if (method->common.scope == object->ce && !(method->common.fn_flags & (ZEND_ACC_STATIC | ZEND_ACC_CALL_VIA_TRAMPOLINE))) {
		zend_call_known_instance_method(method, object, result, count, arguments);
	} else {
		zend_throw_error(NULL, "The closure is no method of %s", ZSTR_VAL(object->ce->name));
	}
}

/* zend_try, which also gives the reason of the jump: FAILURE for the engine's own, or that of phasync_jump(). */
int phasync_try(void (*action)(void *), void *argument)
{
	JMP_BUF *outer = EG(bailout), here;
	volatile int reason = 0;
	EG(bailout) = &here;
	switch (SETJMP(here)) {
		case 0:
			action(argument);
			break;
		case FAILURE:
			reason = FAILURE;
			break;
		default:
			reason = 1;
	}
	EG(bailout) = outer;
	return reason;
}

ZEND_NORETURN void phasync_jump(int reason)
{
	if (reason == FAILURE) {
		zend_bailout();
	}
	LONGJMP(*EG(bailout), reason);
}

bool phasync_is_subclass(zend_class_entry *class, zend_class_entry *base)
{
	return instanceof_function(class, base);
}

bool phasync_is_instance(zend_object *object, zend_class_entry *class)
{
	return instanceof_function(object->ce, class);
}

/* Returns the levels that were reported. Goes through the setting, which the engine restores even after a fatal error. */
int phasync_begin_silence(void)
{
	int levels = EG(error_reporting);
	zend_string *name = ZSTR_KNOWN(ZEND_STR_ERROR_REPORTING);
	zend_ini_entry *setting = zend_hash_find_ptr(EG(ini_directives), name);
	if (setting && !setting->modified) {
		zend_string *value = setting->value ? zend_string_copy(setting->value) : zend_long_to_str(E_ALL);
		zend_alter_ini_entry_ex(name, value, ZEND_INI_USER, ZEND_INI_STAGE_RUNTIME, true);
		zend_string_release(value);
	}
	EG(error_reporting) = levels & E_FATAL_ERRORS;
	return levels;
}

void phasync_make_attribute(zend_class_entry *class, bool for_classes)
{
	zend_internal_attribute_register(class,
		for_classes ? ZEND_ATTRIBUTE_TARGET_CLASS : ZEND_ATTRIBUTE_TARGET_FUNCTION | ZEND_ATTRIBUTE_TARGET_METHOD);
}

void phasync_assign_reference(zval *reference, zval *value)
{
	ZEND_TRY_ASSIGN_REF_COPY(reference, value);
}

void phasync_separate_array(zval *array)
{
	SEPARATE_ARRAY(array);
}

/* Converts an argument in place, so that the function's own parsing finds nothing to say. */
bool phasync_coerce_int(zval *argument, uint32_t number)
{
	zend_long value;
	if (!zend_parse_arg_long(argument, &value, NULL, false, number)) {
		return false;
	}
	zval_ptr_dtor(argument);
	ZVAL_LONG(argument, value);
	return true;
}

zend_long phasync_scalar_to_int(zval *value)
{
	return Z_TYPE_P(value) <= IS_STRING ? zval_get_long(value) : 0;
}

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

/* The new frame has the caller of the old, so a trace shows one call, and strict_types holds. */
void phasync_call_with_zero(zend_execute_data *old, zval *result)
{
	uint32_t count = ZEND_CALL_NUM_ARGS(old);
	zend_execute_data *frame = zend_vm_stack_push_call_frame(ZEND_CALL_INFO(old) & ZEND_CALL_HAS_THIS, old->func, count + 1, Z_PTR(old->This));
	for (uint32_t number = 1; number <= count; number++) {
		ZVAL_COPY(ZEND_CALL_ARG(frame, number), ZEND_CALL_ARG(old, number));
	}
	ZVAL_LONG(ZEND_CALL_ARG(frame, count + 1), 0);
	frame->prev_execute_data = old->prev_execute_data;
	EG(current_execute_data) = frame;
	old->func->internal_function.handler(frame, result);
	EG(current_execute_data) = old;
	zend_vm_stack_free_args(frame);
	zend_vm_stack_free_call_frame(frame);
}

zend_function *phasync_renamed(zend_function *function, const char *name)
{
	zend_function *copy = memcpy(pecalloc(1, sizeof(zend_function), true), function, sizeof(zend_internal_function));
	copy->common.function_name = zend_string_init_interned(name, strlen(name), true);
	return copy;
}

/* Calls the handler itself: zend_call_function() would go on to a pending interrupt, and needs a stack of frames. */
void phasync_call_chdir(const char *path, size_t length)
{
	/* A page's `disable_functions` and `open_basedir` do not bind the switch. */
	static zend_function *function;
	function = function ?: zend_hash_str_find_ptr(EG(function_table), ZEND_STRL("chdir"));
	char *base = PG(open_basedir);
	struct { zend_execute_data frame; zval path; } call = { .frame = { .func = function, .prev_execute_data = EG(current_execute_data) } };
	if (function && function->type == ZEND_INTERNAL_FUNCTION) {
		zval result;
		ZEND_CALL_NUM_ARGS(&call.frame) = 1;
		ZVAL_STRINGL(&call.path, path, length);
		EG(current_execute_data) = &call.frame;
		PG(open_basedir) = NULL;
		function->internal_function.handler(&call.frame, &result);
		PG(open_basedir) = base;
		EG(current_execute_data) = call.frame.prev_execute_data;
		zval_ptr_dtor_str(&call.path);
	}
}
