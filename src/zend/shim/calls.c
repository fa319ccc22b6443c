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

/* An object with native state, and closures that the cycle collector can see. */
typedef struct {
	void *state;
	void (*free_state)(void *);
	zval closures[3];
	zend_object std;
} native_object;

static zend_object_handlers native_handlers;

static native_object *native(zend_object *object)
{
	return (native_object *) ((char *) object - XtOffsetOf(native_object, std));
}

static zend_object *native_create(zend_class_entry *class)
{
	native_object *object = zend_object_alloc(sizeof(native_object), class);
	zend_object_std_init(&object->std, class);
	object->std.handlers = &native_handlers;
	return &object->std;
}

static void native_free(zend_object *std)
{
	native_object *object = native(std);
	void *state = object->state;
	object->state = NULL;
	if (state) {
		object->free_state(state);
	}
	for (int i = 0; i < 3; i++) {
		zval_ptr_dtor(&object->closures[i]);
	}
	zend_object_std_dtor(std);
}

static HashTable *native_children(zend_object *std, zval **table, int *count)
{
	*table = native(std)->closures;
	*count = 3;
	return NULL;
}

void phasync_make_native(zend_class_entry *class)
{
	native_handlers = std_object_handlers;
	native_handlers.offset = XtOffsetOf(native_object, std);
	native_handlers.free_obj = native_free;
	native_handlers.get_gc = native_children;
	native_handlers.clone_obj = NULL;
	native_handlers.compare = zend_objects_not_comparable;
	class->create_object = native_create;
	class->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE | ZEND_ACC_NO_DYNAMIC_PROPERTIES;
}

void *phasync_native_state(zend_object *object)
{
	return object->handlers == &native_handlers ? native(object)->state : NULL;
}

void phasync_native_init(zend_object *std, void *state, void (*free_state)(void *), zend_object **closures)
{
	native_object *object = native(std);
	object->state = state;
	object->free_state = free_state;
	for (int i = 0; i < 3 && closures[i]; i++) {
		ZVAL_OBJ_COPY(&object->closures[i], closures[i]);
	}
}

zend_object *phasync_native_closure(zend_object *object, uint32_t index)
{
	return Z_OBJ(native(object)->closures[index]);
}

void phasync_assign_reference(zval *reference, zval *value)
{
	ZEND_TRY_ASSIGN_REF_COPY(reference, value);
}

void phasync_separate_array(zval *array)
{
	SEPARATE_ARRAY(array);
}

/* The elements of `array` whose place in `keep` is true, under their own keys. */
void phasync_filter_array(zval *array, const bool *keep, zval *result)
{
	zend_ulong index;
	zend_string *key;
	zval *element;
	array_init(result);
	ZEND_HASH_FOREACH_KEY_VAL(Z_ARRVAL_P(array), index, key, element) {
		if (*keep++) {
			ZVAL_DEREF(element);
			Z_TRY_ADDREF_P(element);
			key ? zend_hash_add_new(Z_ARRVAL_P(result), key, element) : zend_hash_index_add_new(Z_ARRVAL_P(result), index, element);
		}
	} ZEND_HASH_FOREACH_END();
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

zend_function *phasync_renamed(zend_function *function, const char *name)
{
	zend_function *copy = memcpy(pecalloc(1, sizeof(zend_function), true), function, sizeof(zend_internal_function));
	copy->common.function_name = zend_string_init_interned(name, strlen(name), true);
	return copy;
}

/* As the engine calls a destructor. What `action` throws is dropped. */
void phasync_with_exception_aside(void (*action)(void *), void *argument)
{
	zend_object *pending = EG(exception);
	zend_execute_data *frame = EG(current_execute_data);
	const zend_op *thrown_at = EG(opline_before_exception), *position = frame ? frame->opline : NULL;
	EG(exception) = NULL;
	action(argument);
	if (EG(exception)) {
		zend_clear_exception();
	}
	EG(exception) = pending;
	EG(opline_before_exception) = thrown_at;
	if (frame) {
		frame->opline = position;
	}
}

/* Calls the handler itself: zend_call_function() would go on to a pending interrupt, and needs a stack of frames. */
void phasync_call_chdir(const char *path, size_t length)
{
	zend_function *function = zend_hash_str_find_ptr(EG(function_table), ZEND_STRL("chdir"));
	struct { zend_execute_data frame; zval path; } call = { .frame = { .func = function, .prev_execute_data = EG(current_execute_data) } };
	if (function && function->type == ZEND_INTERNAL_FUNCTION) {
		zval result;
		ZEND_CALL_NUM_ARGS(&call.frame) = 1;
		ZVAL_STRINGL(&call.path, path, length);
		EG(current_execute_data) = &call.frame;
		function->internal_function.handler(&call.frame, &result);
		EG(current_execute_data) = call.frame.prev_execute_data;
		zval_ptr_dtor_str(&call.path);
	}
}
