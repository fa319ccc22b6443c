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
enum { PDO, PDO_STATEMENT, MYSQLI, MYSQLI_STATEMENT, MYSQLI_RESULT, PGSQL, PGSQL_LOB };

/* ext-pgsql installs no header. This is the start of its link, and the first field of its large object. */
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

/* The handlers that objects of `class` have. */
zend_object_handlers *phasync_handlers_of(zend_class_entry *class)
{
	zend_object *sample = class->create_object(class);
	zend_object_handlers *handlers = (zend_object_handlers *) sample->handlers;
	OBJ_RELEASE(sample);
	return handlers;
}
