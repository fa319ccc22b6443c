/* Moves a session of MySQL from one connection of mysqlnd to the next.
 *
 * COM_RESET_CONNECTION ends its transaction and frees its locks as it is given back. That leaves its database and role,
 * and on MySQL a character set that is not the client's. So COM_CHANGE_USER follows when it is lent again. MariaDB keeps
 * the role through both, and is told to drop it. It needs only the reset after a page that has changed neither. */

#include <php.h>
#include <poll.h>
#include <zend_smart_str.h>

#if __has_include(<ext/mysqlnd/mysqlnd.h>)
# include <ext/mysqlnd/mysqlnd.h>
# include <ext/mysqlnd/mysqlnd_alloc.h>
# include <ext/mysqlnd/mysqlnd_ext_plugin.h>

int64_t phasync_mysql_count_rows(MYSQLND_CONN_DATA *connection, const char *query, size_t length);
int phasync_stream_descriptor(php_stream *stream);

enum { SUCCEEDED, FAILED, REFUSED, UNSUITABLE, NOT_HANDLED };
enum { TOO_MANY_CONNECTIONS = 1040, TOO_MANY_OF_USER = 1203, USER_LIMIT_REACHED = 1226 };

typedef struct {
	MYSQLND_CONN_DATA *connection;
	MYSQLND_CSTRING address, user, key;
	MYSQLND_CSTRING password, database;
	unsigned int flags;
} handshake;

typedef struct {
	bool (*is_wanted)(void);
	int (*handshake)(handshake *);
	void (*close)(MYSQLND_CONN_DATA *);
	void (*forbid_reuse)(MYSQLND_CONN_DATA *);
} observer;

typedef struct {
	/* Null while a connection has it. */
	php_stream *stream;
	bool is_encrypted, is_checked, is_keepable, is_mariadb, needs_login;
	uint64_t thread;
	unsigned int protocol, status;
	zend_ulong capabilities;
	const MYSQLND_CHARSET *charset, *server_charset;
	char *version, *scramble;
	size_t scramble_length;
} session;

static observer pool;
static struct st_mysqlnd_allocator_methods *allocator;
static MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) plain;

/* A connection has the second until it sends what may change its database or its role. */
static MYSQLND_CLASS_METHODS_TYPE(mysqlnd_command) plain_commands, watched_commands;

static bool may_change_login(MYSQLND_CSTRING sql)
{
	static const char *const words[] = { "use", "role", "drop", "call", "execute", "prepare" };
	for (size_t start = 0, end = 0; start < sql.l; start = ++end) {
		while (end < sql.l && (unsigned char) ((sql.s[end] | 0x20) - 'a') < 26) {
			end++;
		}
		for (size_t i = 0; end - start >= 3 && i < sizeof(words) / sizeof(*words); i++) {
			if ((sql.s[start] | 0x20) == words[i][0] && !zend_binary_strcasecmp(sql.s + start, end - start, words[i], strlen(words[i]))) {
				return true;
			}
		}
	}
	return false;
}

static void note_sql(MYSQLND_CONN_DATA *connection, MYSQLND_CSTRING sql)
{
	if (connection->command == &watched_commands && may_change_login(sql)) {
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

static void watch(MYSQLND_CONN_DATA *connection)
{
	if (!plain_commands.query) {
		watched_commands = plain_commands = *connection->command;
		watched_commands.query = watch_query;
		watched_commands.stmt_prepare = watch_prepare;
		watched_commands.init_db = watch_init_db;
		watched_commands.change_user = watch_change_user;
	}
	connection->command = &watched_commands;
}

static void add_bytes(smart_str *key, const void *bytes, size_t length)
{
	smart_str_appendl(key, (const char *) &length, sizeof(length));
	smart_str_appendl(key, bytes ?: "", length);
}

static void add_text(smart_str *key, const char *text)
{
	add_bytes(key, text, text ? strlen(text) + 1 : 0);
}

/* All that the server is told in a handshake, and all that the stream is set up with. */
static void describe(smart_str *key, const handshake *it)
{
	const MYSQLND_SESSION_OPTIONS *options = it->connection->options;
	const MYSQLND_VIO_OPTIONS *stream = &it->connection->vio->data->options;
	const MYSQLND_CSTRING names[] = { it->address, it->user, it->password, it->database };
	const char *texts[] = {
		options->charset_name, options->auth_protocol, it->connection->protocol_frame_codec->data->sha256_server_public_key,
		stream->ssl_key, stream->ssl_cert, stream->ssl_ca, stream->ssl_capath, stream->ssl_cipher, stream->ssl_passphrase,
	};
	const size_t numbers[] = {
		it->flags, it->connection->persistent, options->max_allowed_packet,
		stream->timeout_read, stream->net_read_buffer_size, stream->ssl_verify_peer,
	};
	add_bytes(key, numbers, sizeof(numbers));
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		add_bytes(key, names[i].s, names[i].l);
	}
	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		add_text(key, texts[i]);
	}
}

static void set_error(MYSQLND_CONN_DATA *connection, unsigned int number, const char *message)
{
	connection->error_info->m->reset(connection->error_info);
	if (number) {
		connection->error_info->m->set_client_error(connection->error_info, number, UNKNOWN_SQLSTATE, message);
	}
}

static enum_func_status connect_handshake(MYSQLND_CONN_DATA *connection, const MYSQLND_CSTRING *const address,
	const MYSQLND_CSTRING *const user, const MYSQLND_CSTRING *const password, const MYSQLND_CSTRING *const database,
	const unsigned int flags)
{
	int outcome = NOT_HANDLED;
	if (pool.is_wanted()) {
		smart_str key = {0};
		handshake it = { connection, *address, *user, {0}, *password, *database, flags };
		describe(&key, &it);
		it.key = (MYSQLND_CSTRING) { ZSTR_VAL(key.s), ZSTR_LEN(key.s) };
		outcome = pool.handshake(&it);
		smart_str_free(&key);
	}
	if (outcome == NOT_HANDLED) {
		return plain.connect_handshake(connection, address, user, password, database, flags);
	}
	return outcome == SUCCEEDED ? PASS : FAIL;
}

/* Leaves it as it was before its first handshake, but for its error. */
static void undo_handshake(MYSQLND_CONN_DATA *connection)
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

int phasync_mysql_connect(handshake *it, session **made)
{
	MYSQLND_CONN_DATA *connection = it->connection;
	set_error(connection, 0, NULL);
	if (plain.connect_handshake(connection, &it->address, &it->user, &it->password, &it->database, it->flags) != PASS) {
		unsigned int error = connection->error_info->error_no;
		bool is_full = error == TOO_MANY_CONNECTIONS || error == TOO_MANY_OF_USER
			|| (error == USER_LIMIT_REACHED && strstr(connection->error_info->error, "max_user_connections"));
		undo_handshake(connection);
		return is_full ? REFUSED : FAILED;
	}
	*(*made = pemalloc(sizeof(session), true)) = (session) {
		/* The last two set variables of the session, which a reset does not set again. */
		.is_keepable = !(it->flags & (CLIENT_COMPRESS | CLIENT_INTERACTIVE | CLIENT_IGNORE_SPACE)),
		.is_mariadb = strstr(connection->server_version, "MariaDB"),
		.is_encrypted = connection->vio->data->ssl,
		.thread = connection->thread_id,
		.protocol = connection->protocol_version,
		.status = connection->upsert_status->server_status,
		.capabilities = connection->server_capabilities,
		.charset = connection->charset,
		.server_charset = connection->greet_charset,
		.version = pestrdup(connection->server_version, true),
	};
	watch(connection);
	return SUCCEEDED;
}

/* Each is a length in three bytes, a sequence number and a command. */
#define QUIT "\x01\0\0\0\x01"
#define RESET "\x01\0\0\0\x1f"
#define DROP_ROLE "\x0e\0\0\0\x03" "SET ROLE NONE"
#define SEND(stream, packets) (php_stream_write(stream, packets, sizeof(packets) - 1) == sizeof(packets) - 1)

bool phasync_mysql_send_reset(MYSQLND_CONN_DATA *connection, session *kept)
{
	MYSQLND_VIO *vio = connection->vio;
	php_stream *stream = vio->data->m.get_stream(vio);
	MYSQLND_STRING scramble = connection->authentication_plugin_data;
	kept->needs_login = !kept->is_mariadb || !kept->is_checked || connection->command != &watched_commands;
	bool drops_role = kept->is_mariadb && kept->needs_login;
	/* A connection that has been cut has no thread. */
	if (!kept->is_keepable || !stream || connection->state.state != CONN_READY || !connection->thread_id
		|| stream->readpos != stream->writepos || !(drops_role ? SEND(stream, RESET DROP_ROLE) : SEND(stream, RESET))) {
		return false;
	}
	kept->stream = stream;
	kept->scramble = memcpy(perealloc(kept->scramble, scramble.l + 1, true), scramble.s ?: "", kept->scramble_length = scramble.l);
	vio->data->m.set_stream(vio, NULL);
	return true;
}

static bool read_ok(MYSQLND_CONN_DATA *connection)
{
	MYSQLND_VIO *vio = connection->vio;
	zend_uchar head[4], body[255];
	return vio->data->m.network_read(vio, head, sizeof(head), connection->stats, connection->error_info) == PASS
		&& head[0] > 0 && head[1] == 0 && head[2] == 0 && head[3] == 1
		&& vio->data->m.network_read(vio, body, head[0], connection->stats, connection->error_info) == PASS
		&& body[0] == 0;
}

static void adopt(MYSQLND_CONN_DATA *connection, session *kept)
{
	MYSQLND_VIO *vio = connection->vio;
	MYSQLND_PFC *codec = connection->protocol_frame_codec;
	MYSQLND_STRING *scramble = &connection->authentication_plugin_data;
	undo_handshake(connection);
	vio->data->m.set_stream(vio, kept->stream);
	vio->data->ssl = kept->is_encrypted;
	kept->stream = NULL;
	codec->data->m.reset(codec, connection->stats, connection->error_info);
	connection->thread_id = kept->thread;
	connection->protocol_version = kept->protocol;
	connection->server_capabilities = kept->capabilities;
	connection->charset = kept->charset;
	connection->greet_charset = kept->server_charset;
	connection->server_version = allocator->m_pestrdup(kept->version, connection->persistent);
	if (scramble->s) {
		allocator->m_pefree(scramble->s, connection->persistent);
	}
	scramble->l = kept->scramble_length;
	scramble->s = memcpy(allocator->m_pecalloc(1, scramble->l + 1, connection->persistent), kept->scramble, scramble->l);
	connection->state.state = CONN_READY;
}

static int finish_reset(handshake *it, session *kept)
{
	MYSQLND_CONN_DATA *connection = it->connection;
	if (!read_ok(connection) || (kept->is_mariadb && kept->needs_login && !read_ok(connection))) {
		return FAILED;
	}
	if (!kept->needs_login) {
		php_stream *stream = connection->vio->data->m.get_stream(connection->vio);
		/* All that a server sends to an idle session is that it is ending it. */
		bool is_quiet = stream->readpos == stream->writepos
			&& poll(&(struct pollfd) { phasync_stream_descriptor(stream), POLLIN, 0 }, 1, 0) == 0;
		return is_quiet ? SUCCEEDED : FAILED;
	}
	if (!kept->is_checked) {
		/* The server runs those statements for a new connection only. */
		int64_t rows = phasync_mysql_count_rows(connection, ZEND_STRL("SELECT 1 FROM DUAL WHERE @@init_connect <> ''"));
		if (rows != 0) {
			return rows > 0 ? UNSUITABLE : FAILED;
		}
		kept->is_checked = true;
	}
	return plain.change_user(connection, it->user.s, it->password.s, it->database.s, true, it->password.l) == PASS ? SUCCEEDED : FAILED;
}

int phasync_mysql_revive(handshake *it, session *kept)
{
	MYSQLND_CONN_DATA *connection = it->connection;
	adopt(connection, kept);
	int outcome = finish_reset(it, kept);
	set_error(connection, 0, NULL);
	if (outcome != SUCCEEDED) {
		php_stream *stream = connection->vio->data->m.get_stream(connection->vio);
		if (stream) {
			(void) SEND(stream, QUIT);
		}
		undo_handshake(connection);
		return outcome;
	}
	watch(connection);
	connection->field_count = 0;
	connection->upsert_status->m->reset(connection->upsert_status);
	connection->upsert_status->server_status = kept->status;
	return SUCCEEDED;
}

int phasync_mysql_descriptor(session *kept)
{
	return kept->stream ? phasync_stream_descriptor(kept->stream) : -1;
}

void phasync_mysql_free(session *kept)
{
	if (kept->stream) {
		(void) SEND(kept->stream, QUIT);
		/* mysqlnd has taken its resource from it. */
		php_stream_free(kept->stream, PHP_STREAM_FREE_CLOSE | PHP_STREAM_FREE_RSRC_DTOR);
	}
	pefree(kept->version, true);
	pefree(kept->scramble, true);
	pefree(kept, true);
}

/* Without its stream, mysqlnd only notes that the connection is closed. */
static enum_func_status send_close(MYSQLND_CONN_DATA *const connection)
{
	pool.close(connection);
	return plain.send_close(connection);
}

/* No reset undoes it, and the next page would have several statements taken in one query. */
static enum_func_status set_server_option(MYSQLND_CONN_DATA *const connection, enum_mysqlnd_server_option option)
{
	pool.forbid_reuse(connection);
	return plain.set_server_option(connection, option);
}

void phasync_pool_mysql(struct st_mysqlnd_plugin_methods_xetters *tables, struct st_mysqlnd_allocator_methods *memory, observer events)
{
	MYSQLND_CLASS_METHODS_TYPE(mysqlnd_conn_data) *methods = tables->connection_data.get();
	if (methods->send_close != send_close) {
		plain = *methods;
		pool = events;
		allocator = memory;
		methods->connect_handshake = connect_handshake;
		methods->send_close = send_close;
		methods->set_server_option = set_server_option;
	}
}
#else
typedef struct { void *functions[4]; } observer;
void phasync_pool_mysql(void *tables, void *memory, observer events) {}
int phasync_mysql_connect(void *it, void **made) { return 1; }
int phasync_mysql_revive(void *it, void *kept) { return 1; }
bool phasync_mysql_send_reset(void *connection, void *kept) { return false; }
int phasync_mysql_descriptor(void *kept) { return -1; }
void phasync_mysql_free(void *kept) {}
#endif
