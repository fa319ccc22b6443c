/* What it takes to end a query or a transaction of MySQL from outside. All of mysqlnd is reached through its tables of methods. */

#include <php.h>

#if __has_include(<ext/mysqlnd/mysqlnd.h>)
# include <ext/mysqlnd/mysqlnd.h>
# include <ext/mysqlnd/mysqlnd_ext_plugin.h>

static func_mysqlnd_conn_data__connect plain_connect;
static MYSQLND_CLASS_METHODS_TYPE(mysqlnd_command) plain_commands, commands_once_cut;

/* mysqlnd makes room for the password in a connection, and fills it from the name of the user. */
static enum_func_status connect_and_remember(MYSQLND_CONN_DATA *connection, MYSQLND_CSTRING host, MYSQLND_CSTRING user,
	MYSQLND_CSTRING password, MYSQLND_CSTRING database, unsigned int port, MYSQLND_CSTRING socket, unsigned int flags)
{
	enum_func_status status = plain_connect(connection, host, user, password, database, port, socket, flags);
	if (status == PASS && password.s && connection->password.s && connection->password.l == password.l) {
		memcpy(connection->password.s, password.s, password.l);
	}
	return status;
}

bool phasync_observe_mysql(struct st_mysqlnd_plugin_methods_xetters *tables)
{
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) *methods = tables->connection_data.get();
	if (methods->connect != connect_and_remember) {
		plain_connect = methods->connect;
		methods->connect = connect_and_remember;
	}
	return true;
}

/* -1 if the query fails. */
int64_t phasync_mysql_count_rows(MYSQLND_CONN_DATA *connection, const char *query, size_t length)
{
	MYSQLND_RES *result = connection->m->query(connection, query, length) == PASS ? connection->m->store_result(connection) : NULL;
	if (!result) {
		return -1;
	}
	int64_t count = result->m.num_rows(result);
	result->m.free_result(result, true);
	return count;
}

bool phasync_mysql_is_in_transaction(MYSQLND_CONN_DATA *connection)
{
	return connection->state.state != CONN_QUIT_SENT && (connection->upsert_status->server_status & SERVER_STATUS_IN_TRANS);
}

void phasync_mysql_roll_back(MYSQLND_CONN_DATA *connection)
{
	connection->m->query(connection, ZEND_STRL("ROLLBACK"));
}

/* A statement that cannot say goodbye to the server is never freed, and nor is its connection. */
static enum_func_status close_statement(MYSQLND_CONN_DATA *const connection, const zend_ulong id)
{
	return connection->thread_id ? plain_commands.stmt_close(connection, id) : PASS;
}

/* A connection that has yet to be made, to the server of one that was cut and as its user. */
typedef struct {
	MYSQLND *link;
	zend_string *host, *socket, *user, *password;
	unsigned int port, flags;
	uint64_t thread;
} killer;

static zend_string *copy(MYSQLND_STRING text)
{
	return zend_string_init(text.s ?: "", text.s ? text.l : 0, false);
}

static MYSQLND_CSTRING view(zend_string *text)
{
	return (MYSQLND_CSTRING) { ZSTR_LEN(text) ? ZSTR_VAL(text) : NULL, ZSTR_LEN(text) };
}

/* For a connection that is about to be cut. Null if it has no session, or has been cut before. */
killer *phasync_cut_mysql(MYSQLND_CONN_DATA *cut)
{
	if (!cut->thread_id || !cut->host_info) {
		return NULL;
	}
	MYSQLND_VIO_OPTIONS *tls = &cut->vio->data->options;
	killer *made = emalloc(sizeof(killer));
	*made = (killer) {
		cut->object_factory.get_connection(&cut->object_factory, false),
		copy(cut->hostname), copy(cut->unix_socket), copy(cut->username), copy(cut->password), cut->port, 0, cut->thread_id,
	};
	MYSQLND_CONN_DATA *connection = made->link->data;
	connection->m->set_client_option(connection, MYSQL_SERVER_PUBLIC_KEY, cut->protocol_frame_codec->data->sha256_server_public_key);
	if (cut->vio->data->ssl) {
		connection->m->ssl_set(connection, tls->ssl_key, tls->ssl_cert, tls->ssl_ca, tls->ssl_capath, tls->ssl_cipher);
		made->flags = CLIENT_SSL
			| (tls->ssl_verify_peer == MYSQLND_SSL_PEER_DONT_VERIFY ? CLIENT_SSL_DONT_VERIFY_SERVER_CERT : CLIENT_SSL_VERIFY_SERVER_CERT);
	}
	if (cut->command != &commands_once_cut) {
		commands_once_cut = plain_commands = *cut->command;
		commands_once_cut.stmt_close = close_statement;
		cut->command = &commands_once_cut;
	}
	cut->thread_id = 0;
	return made;
}

/* Returns the descriptor, or -1. */
int phasync_connect_killer(killer *made)
{
	int fd = -1;
	MYSQLND *link = made->link;
	MYSQLND_CSTRING none = {0};
	if (link->m->connect(link, view(made->host), view(made->user), view(made->password), none, made->port, view(made->socket), made->flags) == PASS) {
		php_stream_cast(link->data->vio->data->stream, PHP_STREAM_AS_FD_FOR_SELECT | PHP_STREAM_CAST_INTERNAL, (void **) &fd, false);
	}
	return fd;
}

/* One address may stand for several servers, and on another the number is somebody else's. So the server must show a
 * session of that number which comes from the same host as this one, and each from the port that it has here.
 * The ports are 0 on a Unix socket, where a proxy in between would give the server some. */
static bool is_same_server(killer *made, unsigned int its_port, unsigned int own_port)
{
	MYSQLND_CONN_DATA *connection = made->link->data;
	char hosts[200], query[400];
	snprintf(hosts, sizeof(hosts), its_port
		? "own.HOST LIKE '%%:%u' AND its.HOST = CONCAT(LEFT(own.HOST, CHAR_LENGTH(own.HOST) - CHAR_LENGTH('%u')), '%u')"
		: "own.HOST = 'localhost' AND its.HOST = 'localhost'", own_port, own_port, its_port);
	int length = snprintf(query, sizeof(query), "SELECT 1 FROM information_schema.PROCESSLIST own, information_schema.PROCESSLIST its "
		"WHERE own.ID = CONNECTION_ID() AND its.ID = %" PRIu64 " AND its.ID <> own.ID AND its.USER = own.USER AND %s", made->thread, hosts);
	return phasync_mysql_count_rows(connection, query, length) > 0;
}

/* Not KILL QUERY, which misses a statement that has yet to start. */
void phasync_run_killer(killer *made, uint16_t its_port, uint16_t own_port)
{
	char query[32];
	if (is_same_server(made, its_port, own_port)) {
		made->link->data->m->query(made->link->data, query, snprintf(query, sizeof(query), "KILL %" PRIu64, made->thread));
	}
}

void phasync_free_killer(killer *made)
{
	made->link->m->close(made->link, MYSQLND_CLOSE_EXPLICIT);
	zend_string_release(made->host);
	zend_string_release(made->socket);
	zend_string_release(made->user);
	zend_string_release(made->password);
	efree(made);
}
#else
bool phasync_observe_mysql(void *tables) { return false; }
void *phasync_cut_mysql(void *cut) { return NULL; }
int phasync_connect_killer(void *made) { return -1; }
void phasync_run_killer(void *made, uint16_t its_port, uint16_t own_port) {}
bool phasync_mysql_is_in_transaction(void *connection) { return false; }
void phasync_mysql_roll_back(void *connection) {}
void phasync_free_killer(void *made) {}
#endif
