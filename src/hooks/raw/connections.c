/* Reads the objects of database extensions, through their own headers. A function says false without its header. */

#include <php.h>

#if __has_include(<ext/pdo/php_pdo_driver.h>)
# include <ext/pdo/php_pdo_driver.h>
# define KNOWS_PDO
#endif
#if __has_include(<ext/mysqlnd/mysqlnd.h>)
# include <ext/mysqlnd/mysqlnd.h>
# define KNOWS_MYSQLI
#endif

typedef struct {
	void *handle;
	bool is_persistent;
	uint32_t *references;
	const char *driver_name;
	void *server;
	void *driver_data;
	HashTable *bound_parameters;
} pdo_fields;

bool phasync_knows_pdo(void)
{
#ifdef KNOWS_PDO
	return true;
#else
	return false;
#endif
}

/* These leave alone what the object does not have. */
void phasync_read_pdo_handle(void *pointer, pdo_fields *fields)
{
#ifdef KNOWS_PDO
	pdo_dbh_t *handle = pointer;
	if (handle) {
		fields->handle = handle;
		fields->is_persistent = handle->is_persistent;
		fields->references = &handle->refcount;
		fields->driver_name = handle->driver ? handle->driver->driver_name : NULL;
		/* The data of the drivers for MySQL, PostgreSQL and SQLite starts with their client's connection. */
		fields->server = handle->driver && handle->driver_data ? *(void **) handle->driver_data : NULL;
	}
#endif
}

bool phasync_read_pdo(zend_object *object, bool is_statement, pdo_fields *fields)
{
#ifdef KNOWS_PDO
	pdo_stmt_t *statement = is_statement ? php_pdo_stmt_fetch_object(object) : NULL;
	phasync_read_pdo_handle(statement ? statement->dbh : php_pdo_dbh_fetch_inner(object), fields);
	if (statement) {
		fields->driver_data = statement->driver_data;
		fields->bound_parameters = statement->bound_params;
	}
	return true;
#else
	return false;
#endif
}

/* For a transaction that has been rolled back behind PDO's back. */
void phasync_forget_pdo_transaction(void *handle)
{
#ifdef KNOWS_PDO
	((pdo_dbh_t *) handle)->in_txn = false;
#endif
}

zval *phasync_bound_value(void *parameter)
{
#ifdef KNOWS_PDO
	return &((struct pdo_bound_param_data *) parameter)->parameter;
#else
	return NULL;
#endif
}

#ifdef KNOWS_MYSQLI
/* mysqli is often added to a PHP later, header and all, so this is the start of each of its structures. */
typedef struct { void *ptr, *info; enum { UNKNOWN, INITIALIZED, VALID } status; } mysqli_resource;
typedef struct { MYSQLND *mysql; } mysqli_link;
typedef struct { MYSQLND_STMT *stmt; } mysqli_statement;

static mysqli_resource *resource_of(zend_object *object)
{
	return *(mysqli_resource **) ((char *) object - object->handlers->offset);
}

static void *mysqli_data(zend_object *object)
{
	mysqli_resource *resource = resource_of(object);
	return resource ? resource->ptr : NULL;
}

/* `has_host` is for a link that says it is valid. */
bool phasync_read_mysqli(zend_object *object, void **connection, bool *has_host)
{
	mysqli_link *link = mysqli_data(object);
	if (link && link->mysql && link->mysql->data) {
		*connection = link->mysql->data;
		if (resource_of(object)->status >= VALID) {
			*has_host = link->mysql->data->host_info != NULL;
		}
	}
	return true;
}

bool phasync_read_mysqli_statement(zend_object *object, void **connection)
{
	mysqli_statement *statement = mysqli_data(object);
	if (statement && statement->stmt && statement->stmt->data) {
		*connection = statement->stmt->data->conn;
	}
	return true;
}

/* Only an unbuffered result has one. */
bool phasync_read_mysqli_result(zend_object *object, void **connection)
{
	MYSQLND_RES *result = mysqli_data(object);
	if (result && result->unbuf) {
		*connection = result->conn;
	}
	return true;
}
#else
bool phasync_read_mysqli(zend_object *object, void **connection, bool *has_host) { return false; }
bool phasync_read_mysqli_statement(zend_object *object, void **connection) { return false; }
bool phasync_read_mysqli_result(zend_object *object, void **connection) { return false; }
#endif
