/* What it takes to end a query of MySQL from outside. All of mysqlnd is reached through its tables of methods. */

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

/* Not KILL QUERY, which misses a statement that has yet to start. */
void phasync_run_killer(killer *made)
{
	char query[32];
	made->link->data->m->query(made->link->data, query, snprintf(query, sizeof(query), "KILL %" PRIu64, made->thread));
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
void phasync_run_killer(void *made) {}
void phasync_free_killer(void *made) {}
#endif
