/* The fields and the tables of methods of mysqlnd, which the bindings lack. `mysqlnd.rs` says what each function does. */

#include <php.h>

#if __has_include(<ext/mysqlnd/mysqlnd.h>)
# include <ext/mysqlnd/mysqlnd.h>
# include <ext/mysqlnd/mysqlnd_alloc.h>
# include <ext/mysqlnd/mysqlnd_ext_plugin.h>

typedef struct {
	MYSQLND_CONN_DATA *connection;
	MYSQLND_CSTRING address, user, password, database;
	unsigned int flags;
} handshake;

typedef struct {
	bool (*handshake)(const handshake *);
	void (*close)(MYSQLND_CONN_DATA *);
	void (*forbid_reuse)(MYSQLND_CONN_DATA *);
	bool (*may_change_login)(MYSQLND_CSTRING);
} observer;

typedef struct {
	uint64_t thread;
	zend_ulong capabilities;
	const MYSQLND_CHARSET *charset, *server_charset;
	unsigned int protocol, status;
	bool is_encrypted;
} greeting;

typedef struct {
	greeting greeting;
	php_stream *stream;
	const char *version, *error;
	MYSQLND_STRING scramble;
	unsigned int error_number;
	bool is_ready, is_watched;
} state;

typedef struct {
	const char *texts[9];
	size_t numbers[5];
} options;

/* A connection that has yet to be made, to the server of one that was cut and as its user. */
typedef struct {
	MYSQLND *link;
	zend_string *host, *socket, *user, *password;
	unsigned int port, flags;
} killer;

static observer events;
static struct st_mysqlnd_allocator_methods *allocator;
static MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) plain;
static MYSQLND_CLASS_METHODS_TYPE(mysqlnd_command) plain_commands, watched_commands, commands_once_cut;

static void note_sql(MYSQLND_CONN_DATA *connection, MYSQLND_CSTRING sql)
{
	if (events.may_change_login(sql)) {
		connection->command = &plain_commands;
	}
}

static enum_func_status watch_query(MYSQLND_CONN_DATA *const connection, MYSQLND_CSTRING sql)
{
	note_sql(connection, sql);
	return plain_commands.query(connection, sql);
}

static enum_func_status watch_prepare(MYSQLND_CONN_DATA *const connection, const MYSQLND_CSTRING sql)
{
	note_sql(connection, sql);
	return plain_commands.stmt_prepare(connection, sql);
}

static enum_func_status watch_init_db(MYSQLND_CONN_DATA *const connection, const MYSQLND_CSTRING database)
{
	connection->command = &plain_commands;
	return plain_commands.init_db(connection, database);
}

static enum_func_status watch_change_user(MYSQLND_CONN_DATA *const connection, const MYSQLND_CSTRING payload, const bool silent)
{
	connection->command = &plain_commands;
	return plain_commands.change_user(connection, payload, silent);
}

/* A statement that cannot say goodbye to the server is never freed, and nor is its connection. */
static enum_func_status close_statement(MYSQLND_CONN_DATA *const connection, const zend_ulong id)
{
	return connection->thread_id ? plain_commands.stmt_close(connection, id) : PASS;
}

static void copy_commands(MYSQLND_CONN_DATA *connection)
{
	if (!plain_commands.query) {
		commands_once_cut = watched_commands = plain_commands = *connection->command;
		watched_commands.query = watch_query;
		watched_commands.stmt_prepare = watch_prepare;
		watched_commands.init_db = watch_init_db;
		watched_commands.change_user = watch_change_user;
		commands_once_cut.stmt_close = close_statement;
	}
}

/* mysqlnd makes room for the password in a connection, and fills it from the name of the user. */
static enum_func_status connect_and_remember(MYSQLND_CONN_DATA *connection, MYSQLND_CSTRING host, MYSQLND_CSTRING user,
	MYSQLND_CSTRING password, MYSQLND_CSTRING database, unsigned int port, MYSQLND_CSTRING socket, unsigned int flags)
{
	enum_func_status status = plain.connect(connection, host, user, password, database, port, socket, flags);
	if (status == PASS && password.s && connection->password.s && connection->password.l == password.l) {
		memcpy(connection->password.s, password.s, password.l);
	}
	return status;
}

static enum_func_status connect_handshake(MYSQLND_CONN_DATA *connection, const MYSQLND_CSTRING *const address,
	const MYSQLND_CSTRING *const user, const MYSQLND_CSTRING *const password, const MYSQLND_CSTRING *const database,
	const unsigned int flags)
{
	return events.handshake(&(handshake) { connection, *address, *user, *password, *database, flags }) ? PASS : FAIL;
}

/* Without its stream, mysqlnd only notes that the connection is closed. */
static enum_func_status send_close(MYSQLND_CONN_DATA *const connection)
{
	events.close(connection);
	return plain.send_close(connection);
}

/* No reset undoes it, and the next page would have several statements taken in one query. */
static enum_func_status set_server_option(MYSQLND_CONN_DATA *const connection, enum_mysqlnd_server_option option)
{
	events.forbid_reuse(connection);
	return plain.set_server_option(connection, option);
}

bool phasync_mysql_observe(struct st_mysqlnd_plugin_methods_xetters *tables, struct st_mysqlnd_allocator_methods *memory, const observer *given)
{
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) *methods = tables->connection_data.get();
	if (methods->send_close != send_close) {
		plain = *methods;
		events = *given;
		allocator = memory;
		methods->connect = connect_and_remember;
		methods->connect_handshake = connect_handshake;
		methods->send_close = send_close;
		methods->set_server_option = set_server_option;
	}
	return true;
}

void phasync_mysql_state(MYSQLND_CONN_DATA *it, state *result)
{
	*result = (state) {
		{ it->thread_id, it->server_capabilities, it->charset, it->greet_charset, it->protocol_version, it->upsert_status->server_status, it->vio->data->ssl },
		it->vio->data->m.get_stream(it->vio), it->server_version, it->error_info->error, it->authentication_plugin_data,
		it->error_info->error_no, it->state.state == CONN_READY, it->command == &watched_commands,
	};
}

void phasync_mysql_options(MYSQLND_CONN_DATA *it, options *result)
{
	const MYSQLND_VIO_OPTIONS *stream = &it->vio->data->options;
	*result = (options) {
		{ it->options->charset_name, it->options->auth_protocol, it->protocol_frame_codec->data->sha256_server_public_key,
			stream->ssl_key, stream->ssl_cert, stream->ssl_ca, stream->ssl_capath, stream->ssl_cipher, stream->ssl_passphrase },
		{ it->persistent, it->options->max_allowed_packet, stream->timeout_read, stream->net_read_buffer_size, stream->ssl_verify_peer },
	};
}

bool phasync_mysql_is_in_transaction(MYSQLND_CONN_DATA *connection)
{
	return connection->state.state != CONN_QUIT_SENT && (connection->upsert_status->server_status & SERVER_STATUS_IN_TRANS);
}

bool phasync_mysql_shake_hands(const handshake *it)
{
	return plain.connect_handshake(it->connection, &it->address, &it->user, &it->password, &it->database, it->flags) == PASS;
}

bool phasync_mysql_log_in(const handshake *it)
{
	return plain.change_user(it->connection, it->user.s, it->password.s, it->database.s, true, it->password.l) == PASS;
}

void phasync_mysql_undo_handshake(MYSQLND_CONN_DATA *connection)
{
	MYSQLND_VIO *vio = connection->vio;
	vio->data->m.close_stream(vio, connection->stats, connection->error_info);
	vio->data->ssl = false;
	connection->thread_id = 0;
	connection->state.state = CONN_ALLOCED;
	if (connection->server_version) {
		allocator->m_pefree(connection->server_version, connection->persistent);
		connection->server_version = NULL;
	}
}

void phasync_mysql_adopt(MYSQLND_CONN_DATA *connection, const greeting *said, const char *version, MYSQLND_CSTRING scramble)
{
	MYSQLND_PFC *codec = connection->protocol_frame_codec;
	MYSQLND_STRING *own = &connection->authentication_plugin_data;
	codec->data->m.reset(codec, connection->stats, connection->error_info);
	connection->vio->data->ssl = said->is_encrypted;
	connection->thread_id = said->thread;
	connection->protocol_version = said->protocol;
	connection->server_capabilities = said->capabilities;
	connection->charset = said->charset;
	connection->greet_charset = said->server_charset;
	connection->server_version = allocator->m_pestrdup(version, connection->persistent);
	if (own->s) {
		allocator->m_pefree(own->s, connection->persistent);
	}
	*own = (MYSQLND_STRING) { memcpy(allocator->m_pecalloc(1, scramble.l + 1, connection->persistent), scramble.s, scramble.l), scramble.l };
	connection->state.state = CONN_READY;
}

void phasync_mysql_begin(MYSQLND_CONN_DATA *connection, unsigned int status)
{
	copy_commands(connection);
	connection->command = &watched_commands;
	connection->field_count = 0;
	connection->upsert_status->m->reset(connection->upsert_status);
	connection->upsert_status->server_status = status;
}

void phasync_mysql_set_stream(MYSQLND_CONN_DATA *connection, php_stream *stream)
{
	connection->vio->data->m.set_stream(connection->vio, stream);
}

void phasync_mysql_clear_error(MYSQLND_CONN_DATA *connection)
{
	connection->error_info->m->reset(connection->error_info);
}

bool phasync_mysql_read(MYSQLND_CONN_DATA *connection, zend_uchar *buffer, size_t size)
{
	return connection->vio->data->m.network_read(connection->vio, buffer, size, connection->stats, connection->error_info) == PASS;
}

bool phasync_mysql_query(MYSQLND_CONN_DATA *connection, MYSQLND_CSTRING sql)
{
	return connection->m->query(connection, sql.s, sql.l) == PASS;
}

bool phasync_mysql_take_rows(MYSQLND_CONN_DATA *connection, uint64_t *count)
{
	MYSQLND_RES *result = connection->m->store_result(connection);
	if (result) {
		*count = result->m.num_rows(result);
		result->m.free_result(result, true);
	}
	return result != NULL;
}

static zend_string *copy(MYSQLND_STRING text)
{
	return zend_string_init(text.s ?: "", text.s ? text.l : 0, false);
}

static MYSQLND_CSTRING view(zend_string *text)
{
	return (MYSQLND_CSTRING) { ZSTR_LEN(text) ? ZSTR_VAL(text) : NULL, ZSTR_LEN(text) };
}

killer *phasync_mysql_cut(MYSQLND_CONN_DATA *cut)
{
	if (!cut->thread_id || !cut->host_info) {
		return NULL;
	}
	MYSQLND_VIO_OPTIONS *tls = &cut->vio->data->options;
	killer *made = emalloc(sizeof(killer));
	*made = (killer) {
		cut->object_factory.get_connection(&cut->object_factory, false),
		copy(cut->hostname), copy(cut->unix_socket), copy(cut->username), copy(cut->password), cut->port, 0,
	};
	MYSQLND_CONN_DATA *connection = made->link->data;
	connection->m->set_client_option(connection, MYSQL_SERVER_PUBLIC_KEY, cut->protocol_frame_codec->data->sha256_server_public_key);
	if (cut->vio->data->ssl) {
		connection->m->ssl_set(connection, tls->ssl_key, tls->ssl_cert, tls->ssl_ca, tls->ssl_capath, tls->ssl_cipher);
		made->flags = CLIENT_SSL
			| (tls->ssl_verify_peer == MYSQLND_SSL_PEER_DONT_VERIFY ? CLIENT_SSL_DONT_VERIFY_SERVER_CERT : CLIENT_SSL_VERIFY_SERVER_CERT);
	}
	copy_commands(cut);
	cut->command = &commands_once_cut;
	cut->thread_id = 0;
	return made;
}

MYSQLND_CONN_DATA *phasync_mysql_connect_killer(killer *made)
{
	MYSQLND *link = made->link;
	MYSQLND_CSTRING none = {0};
	return link->m->connect(link, view(made->host), view(made->user), view(made->password), none, made->port, view(made->socket), made->flags) == PASS
		? link->data : NULL;
}

void phasync_mysql_free_killer(killer *made)
{
	made->link->m->close(made->link, MYSQLND_CLOSE_EXPLICIT);
	zend_string_release(made->host);
	zend_string_release(made->socket);
	zend_string_release(made->user);
	zend_string_release(made->password);
	efree(made);
}
#else
/* Without the headers, each does nothing, and gives false or null. */
# define ABSENT(name) void *phasync_mysql_##name(void) { return NULL; }
ABSENT(observe) ABSENT(state) ABSENT(options) ABSENT(is_in_transaction) ABSENT(shake_hands) ABSENT(log_in)
ABSENT(undo_handshake) ABSENT(adopt) ABSENT(begin) ABSENT(set_stream) ABSENT(clear_error) ABSENT(read) ABSENT(query)
ABSENT(take_rows) ABSENT(cut) ABSENT(connect_killer) ABSENT(free_killer)
#endif
