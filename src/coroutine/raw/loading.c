/* Classes, files and lazy objects that are half way through being loaded. */

#include <php.h>

void phasync_release_string(zend_string *string)
{
	zend_string_release(string);
}

void phasync_put_autoloads(HashTable *taken)
{
	if (EG(in_autoload)) {
		zend_hash_destroy(EG(in_autoload));
		FREE_HASHTABLE(EG(in_autoload));
	}
	EG(in_autoload) = taken;
}

/* For a frame at an opcode that declares a class. Null for an anonymous one. */
zend_string *phasync_declared_name(zend_execute_data *frame)
{
	const zend_op *op = frame->opline;
	return op->opcode == ZEND_DECLARE_ANON_CLASS ? NULL : Z_STR_P(RT_CONSTANT(op, op->op1));
}

/* For a frame at the opcode that declares one. Null if it is linked by now. */
zend_class_entry *phasync_anonymous_class(zend_execute_data *frame)
{
	zend_class_entry *class = zend_hash_find_ptr(EG(class_table), Z_STR_P(RT_CONSTANT(frame->opline, frame->opline->op1)));
	return class && !(class->ce_flags & ZEND_ACC_LINKED) ? class : NULL;
}

/* The engine caches a class in its name. */
void phasync_forget_cached_class(zend_class_entry *class)
{
	if (ZSTR_HAS_CE_CACHE(class->name) && ZSTR_VALID_CE_CACHE(class->name)) {
		SET_CE_CACHE(GC_REFCOUNT(class->name), NULL);
	}
}

#if PHP_VERSION_ID < 80400

zend_object *phasync_initialized_object(zend_execute_data *frame)
{
	return NULL;
}

void phasync_set_diverted(zend_object *object, void (*hook)(uint32_t))
{
}

#else

/* The one argument of a frame of PHP code, if that is a lazy object whose initializer is running. */
zend_object *phasync_initialized_object(zend_execute_data *frame)
{
	zend_op_array *code = &frame->func->op_array;
	zval *argument = ZEND_CALL_VAR_NUM(frame, code->num_args ? 0 : code->last_var + code->T);
	ZVAL_DEREF(argument);
	/* Meanwhile it has lost its flags, and is still on record. */
	bool is_initializing = Z_TYPE_P(argument) == IS_OBJECT && !zend_object_is_lazy(Z_OBJ_P(argument))
		&& zend_hash_index_exists(&EG(lazy_objects_store).infos, Z_OBJ_HANDLE_P(argument));
	return is_initializing ? Z_OBJ_P(argument) : NULL;
}

static zend_object_handlers diverted;
static void (*before_use)(uint32_t);

static bool wait_for(zend_object *object)
{
	before_use(object->handle);
	return !EG(exception);
}

/* The wait may outlast the last other reference to the object. */
#define AFTER_WAIT(use, otherwise) \
	GC_ADDREF(object); \
	bool is_usable = wait_for(object); \
	if (GC_REFCOUNT(object) == 1) { \
		zend_throw_error(NULL, "Lazy object was released during initialization"); \
		is_usable = false; \
	} \
	OBJ_RELEASE(object); \
	return is_usable ? (use) : (otherwise)

static zval *read_property(zend_object *object, zend_string *name, int type, void **cache, zval *result)
{
	AFTER_WAIT(zend_std_read_property(object, name, type, cache, result), &EG(uninitialized_zval));
}

static zval *write_property(zend_object *object, zend_string *name, zval *value, void **cache)
{
	AFTER_WAIT(zend_std_write_property(object, name, value, cache), &EG(error_zval));
}

static zval *find_property(zend_object *object, zend_string *name, int type, void **cache)
{
	AFTER_WAIT(zend_std_get_property_ptr_ptr(object, name, type, cache), &EG(error_zval));
}

static int has_property(zend_object *object, zend_string *name, int check, void **cache)
{
	AFTER_WAIT(zend_std_has_property(object, name, check, cache), false);
}

static void unset_property(zend_object *object, zend_string *name, void **cache)
{
	AFTER_WAIT(zend_std_unset_property(object, name, cache), (void) 0);
}

static HashTable *properties_for(zend_object *object, zend_prop_purpose purpose)
{
	AFTER_WAIT(zend_std_get_properties_for(object, purpose), zend_new_array(0));
}

static HashTable *properties(zend_object *object)
{
	AFTER_WAIT(zend_std_get_properties(object), (HashTable *) &zend_empty_array);
}

static zend_object *clone_object(zend_object *object)
{
	AFTER_WAIT(zend_objects_clone_obj(object), zend_objects_new(zend_standard_class_def));
}

/* The engine's own would ask `properties`. */
static HashTable *held_values(zend_object *object, zval **table, int *count)
{
	object->handlers = &std_object_handlers;
	HashTable *held = zend_std_get_gc(object, table, count);
	object->handlers = &diverted;
	return held;
}

/* Without a hook, it undoes that. Only an object with the standard handlers can be lazy. */
void phasync_set_diverted(zend_object *object, void (*hook)(uint32_t))
{
	if (hook && !before_use) {
		before_use = hook;
		diverted = std_object_handlers;
		diverted.read_property = read_property;
		diverted.write_property = write_property;
		diverted.get_property_ptr_ptr = find_property;
		diverted.has_property = has_property;
		diverted.unset_property = unset_property;
		diverted.get_properties_for = properties_for;
		diverted.get_properties = properties;
		diverted.clone_obj = clone_object;
		diverted.get_gc = held_values;
	}
	if (object->handlers == (hook ? &std_object_handlers : &diverted)) {
		object->handlers = hook ? &diverted : &std_object_handlers;
	}
}

#endif
