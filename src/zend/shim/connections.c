/* Finds the connection behind an object of a database extension, from that extension's own headers. */

#include <php.h>

#if __has_include(<ext/pdo/php_pdo_driver.h>)
# include <ext/pdo/php_pdo_driver.h>
# define KNOWS_PDO
#endif
#if __has_include(<ext/mysqli/php_mysqli_structs.h>) && __has_include(<ext/mysqlnd/mysqlnd.h>)
# include <ext/mysqlnd/mysqlnd.h>
# include <ext/mysqli/php_mysqli_structs.h>
# define KNOWS_MYSQLI
#endif

/* In the order of `Kind` in handle.rs. */
enum { PDO, PDO_STATEMENT, MYSQLI, MYSQLI_STATEMENT, MYSQLI_RESULT, PGSQL, PGSQL_LOB, PGSQL_RESULT };

/* ext-pgsql installs no header. This is the start of its link, and the first field of its other objects. */
typedef struct {
	void *connection;
	zend_string *hash;
	HashTable *notices;
	bool persistent;
} pgsql_link;

void *phasync_object_start(zend_object *object)
{
	return (char *) object - object->handlers->offset;
}

/* NULL if it has none. `shared` says that other calls reach it without this object or its like. */
void *phasync_connection(zend_object *object, int kind, bool *shared)
{
	switch (kind) {
		case PDO:
		case PDO_STATEMENT: {
#ifdef KNOWS_PDO
			pdo_dbh_t *handle = kind == PDO ? php_pdo_dbh_fetch_inner(object) : php_pdo_stmt_fetch_object(object)->dbh;
			*shared = handle && handle->is_persistent;
			return handle;
#endif
			break;
		}
		case MYSQLI:
		case MYSQLI_STATEMENT:
		case MYSQLI_RESULT: {
#ifdef KNOWS_MYSQLI
			MYSQLI_RESOURCE *resource = php_mysqli_fetch_object(object)->ptr;
			if (!resource || !resource->ptr) {
				return NULL;
			}
			if (kind == MYSQLI) {
				MYSQLND *link = ((MY_MYSQL *) resource->ptr)->mysql;
				/* While it connects again, its properties say that they can be read, and point nowhere. */
				*shared = link && link->data && resource->status >= MYSQLI_STATUS_VALID && !link->data->host_info;
				return link ? link->data : NULL;
			}
			if (kind == MYSQLI_STATEMENT) {
				MYSQLND_STMT *statement = ((MY_STMT *) resource->ptr)->stmt;
				return statement && statement->data ? statement->data->conn : NULL;
			}
			MYSQLND_RES *result = resource->ptr;
			return result->unbuf ? result->conn : NULL;
#endif
			break;
		}
		default: {
			pgsql_link *link = phasync_object_start(object);
			*shared = kind == PGSQL && link->persistent;
			return link->connection;
		}
	}
	*shared = true; /* built without the header, so it cannot be told apart from others */
	return NULL;
}

/* NULL unless it is a large object of pdo_pgsql, whose data starts with its PDO. */
void *phasync_stream_connection(php_stream *stream)
{
	bool shared;
	const char *label = stream->ops->label;
	bool is_large_object = label[0] == 'p' && !strcmp(label, "pdo_pgsql lob stream");
	return is_large_object ? phasync_connection(Z_OBJ_P((zval *) stream->abstract), PDO, &shared) : NULL;
}

/* The handlers that objects of `class` have. */
zend_object_handlers *phasync_handlers_of(zend_class_entry *class)
{
	zend_object *sample = class->create_object(class);
	zend_object_handlers *handlers = (zend_object_handlers *) sample->handlers;
	OBJ_RELEASE(sample);
	return handlers;
}

static void (*on_driver_method)(zend_function *);
static zend_object_get_method_t find_method;

static zend_function *announce_method(zend_object **object, zend_string *name, const zval *key)
{
	zend_function *method = find_method(object, name, key);
	if (method && method->type == ZEND_INTERNAL_FUNCTION && (method->common.fn_flags & ZEND_ACC_NEVER_CACHE)) {
		on_driver_method(method);
	}
	return method;
}

void phasync_announce_driver_methods(zend_class_entry *pdo, void (*found)(zend_function *))
{
	zend_object_handlers *handlers = phasync_handlers_of(pdo);
	on_driver_method = found;
	if (handlers->get_method != announce_method) {
		find_method = handlers->get_method;
		handlers->get_method = announce_method;
	}
}

/* Leaves `values` alone if there are none. */
void phasync_bound_values(zend_object *statement, zval *values)
{
#ifdef KNOWS_PDO
	HashTable *bound = php_pdo_stmt_fetch_object(statement)->bound_params;
	struct pdo_bound_param_data *parameter;
	if (!bound) {
		return;
	}
	ZEND_HASH_FOREACH_PTR(bound, parameter) {
		zval *value = &parameter->parameter;
		if (Z_ISREF_P(value) || Z_TYPE_P(value) == IS_RESOURCE) {
			if (Z_TYPE_P(values) != IS_ARRAY) {
				array_init(values);
			}
			ZVAL_DEREF(value);
			Z_TRY_ADDREF_P(value);
			zend_hash_next_index_insert(Z_ARRVAL_P(values), value);
		}
	} ZEND_HASH_FOREACH_END();
#endif
}

/* The live object after `handle`, or NULL. */
zend_object *phasync_next_object(uint32_t *handle)
{
	while (++*handle < EG(objects_store).top) {
		zend_object *object = EG(objects_store).object_buckets[*handle];
		if (IS_OBJ_VALID(object) && !(OBJ_FLAGS(object) & IS_OBJ_FREE_CALLED)) {
			return object;
		}
	}
	return NULL;
}

void phasync_forget_pgsql_result(zend_object *object)
{
#ifdef KNOWS_PDO
	/* pdo_pgsql installs no header either. This is the start of its statement. */
	struct {
		void *connection;
		void *result;
	} *data = php_pdo_stmt_fetch_object(object)->driver_data;
	pdo_driver_t *driver = php_pdo_stmt_fetch_object(object)->dbh->driver;
	if (data && driver && !strcmp(driver->driver_name, "pgsql")) {
		data->result = NULL;
	}
#endif
}

/* An iterator points at `checked`, and so finds the rest. */
typedef struct {
	zend_object_iterator_funcs checked;
	const zend_object_iterator_funcs *original;
	zend_object_iterator *(*get_iterator)(zend_class_entry *, zval *, int);
} iteration;

static iteration statements, results;
static bool (*may_iterate)(zend_object *);

static void checked_step(zend_object_iterator *iterator)
{
	if (may_iterate(Z_OBJ(iterator->data))) {
		((const iteration *) iterator->funcs)->original->move_forward(iterator);
	}
}

static void checked_rewind(zend_object_iterator *iterator)
{
	if (may_iterate(Z_OBJ(iterator->data))) {
		((const iteration *) iterator->funcs)->original->rewind(iterator);
	}
}

static zend_object_iterator *checked_iterator(iteration *kind, zend_class_entry *class, zval *rows, int by_reference)
{
	zend_object_iterator *iterator = may_iterate(Z_OBJ_P(rows)) ? kind->get_iterator(class, rows, by_reference) : NULL;
	if (iterator) {
		kind->original = iterator->funcs;
		kind->checked = *iterator->funcs;
		kind->checked.move_forward = checked_step;
		kind->checked.rewind = kind->original->rewind ? checked_rewind : NULL;
		iterator->funcs = &kind->checked;
	}
	return iterator;
}

static zend_object_iterator *statement_iterator(zend_class_entry *class, zval *rows, int by_reference)
{
	return checked_iterator(&statements, class, rows, by_reference);
}

static zend_object_iterator *result_iterator(zend_class_entry *class, zval *rows, int by_reference)
{
	return checked_iterator(&results, class, rows, by_reference);
}

void phasync_check_iteration(zend_class_entry *class, int kind, bool (*check)(zend_object *))
{
	may_iterate = check;
	if (class->get_iterator != statement_iterator && class->get_iterator != result_iterator) {
		(kind == PDO_STATEMENT ? &statements : &results)->get_iterator = class->get_iterator;
		class->get_iterator = kind == PDO_STATEMENT ? statement_iterator : result_iterator;
	}
}
