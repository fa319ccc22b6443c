//! What is said to MySQL to move a session from one connection to the next, or to stop its query.
//!
//! COM_RESET_CONNECTION ends its transaction and frees its locks as it is given back. That leaves its database and role,
//! and on MySQL a character set that is not the client's. So COM_CHANGE_USER follows when it is lent again. MariaDB keeps
//! the role through both, and is told to drop it. It needs only the reset after a page that has changed neither.

// A packet is a length in three bytes, a sequence number and a command.
pub const QUIT: &[u8] = b"\x01\0\0\0\x01";
const RESET: &[u8] = b"\x01\0\0\0\x1f";
const DROP_ROLE: &[u8] = b"\x0e\0\0\0\x03SET ROLE NONE";

/// Has a row if the server runs statements for each new connection, which it does not after a reset.
pub const HAS_INIT_CONNECT: &str = "SELECT 1 FROM DUAL WHERE @@init_connect <> ''";

/// Returns the packets that reset a session. The server answers each.
pub fn reset(is_mariadb: bool, needs_login: bool) -> &'static [&'static [u8]] {
    if is_mariadb && needs_login { &[RESET, DROP_ROLE] } else { &[RESET] }
}

/// Reads the answer to a command, and returns true if it is OK. `read` fills a buffer, or returns false.
pub fn read_ok(mut read: impl FnMut(&mut [u8]) -> bool) -> bool {
    let (mut head, mut body) = ([0; 4], [0; 255]);
    read(&mut head) && matches!(head, [1..=255, 0, 0, 1]) && read(&mut body[..head[0].into()]) && body[0] == 0
}

/// Returns true if the SQL may change the session's database, role or user.
pub fn may_change_login(sql: &[u8]) -> bool {
    const WORDS: [&str; 7] = ["use", "role", "drop", "call", "execute", "prepare", "authorization"];
    sql.split(|byte| !byte.is_ascii_alphabetic())
        .any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes())))
}

/// Returns true if a session that was made with these flags can be reset.
pub fn is_keepable(flags: u32) -> bool {
    const COMPRESS: u32 = 32;
    // These two set variables of the session, which a reset does not set again.
    const IGNORE_SPACE: u32 = 256;
    const INTERACTIVE: u32 = 1024;
    flags & (COMPRESS | IGNORE_SPACE | INTERACTIVE) == 0
}

/// Returns true if the error of a connect says that the database has no room.
pub fn is_full(number: u32, message: &str) -> bool {
    const TOO_MANY_CONNECTIONS: u32 = 1040;
    const TOO_MANY_OF_USER: u32 = 1203;
    const USER_LIMIT_REACHED: u32 = 1226;
    matches!(number, TOO_MANY_CONNECTIONS | TOO_MANY_OF_USER)
        || number == USER_LIMIT_REACHED && message.contains("max_user_connections")
}

/// Joins the settings of a connection, so that no others give the same key. None is a text that is not set.
pub fn key<'a>(numbers: impl Iterator<Item = usize>, texts: impl Iterator<Item = Option<&'a [u8]>>) -> Vec<u8> {
    let mut key = Vec::with_capacity(256);
    key.extend(numbers.flat_map(usize::to_ne_bytes));
    for text in texts {
        key.extend(text.map_or(usize::MAX, <[u8]>::len).to_ne_bytes());
        key.extend(text.unwrap_or_default());
    }
    key
}

/// Returns a query that has a row if the server has the session `thread` of this process.
///
/// One address may stand for several servers, and on another the number is somebody else's. So the session must come
/// from the same host as the one that asks, and each from the port that it has here. The ports are 0 on a Unix socket,
/// where a proxy in between would give the server some.
pub fn find_session(thread: u64, its_port: u16, own_port: u16) -> String {
    let hosts = match its_port {
        0 => "own.HOST = 'localhost' AND its.HOST = 'localhost'".into(),
        _ => format!(
            "own.HOST LIKE '%:{own_port}' \
             AND its.HOST = CONCAT(LEFT(own.HOST, CHAR_LENGTH(own.HOST) - CHAR_LENGTH('{own_port}')), '{its_port}')"
        ),
    };
    format!(
        "SELECT 1 FROM information_schema.PROCESSLIST own, information_schema.PROCESSLIST its \
         WHERE own.ID = CONNECTION_ID() AND its.ID = {thread} AND its.ID <> own.ID AND its.USER = own.USER AND {hosts}"
    )
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_change_of_login_is_found_by_its_word() {
        for sql in ["USE a", "do 1;use`a`", "/*!50000Set Role a*/", "CALL p()", "SET SESSION AUTHORIZATION a"] {
            assert!(may_change_login(sql.as_bytes()), "{sql}");
        }
        for sql in ["", "SELECT * FROM users, roles", "SELECT 'because'"] {
            assert!(!may_change_login(sql.as_bytes()), "{sql}");
        }
    }

    #[test]
    fn only_a_whole_ok_that_is_first_in_its_sequence_counts() {
        let is_ok = |mut input: &[u8]| read_ok(|buffer| input.read_exact(buffer).is_ok());
        assert!(is_ok(b"\x03\0\0\x01\0\0\0"));
        for other in [&b"\x01\0\0\x01\xff"[..], b"\x01\0\0\0\0", b"\0\0\0\x01", b"\x03\0\0\x01\0", b"\x01\x01\0\x01\0"]
        {
            assert!(!is_ok(other), "{other:?}");
        }
    }

    #[test]
    fn a_key_tells_where_each_text_ends_and_whether_it_is_set() {
        let of =
            |texts: [Option<&'static str>; 2]| key([].into_iter(), texts.into_iter().map(|it| it.map(str::as_bytes)));
        assert_ne!(of([Some("ab"), Some("c")]), of([Some("a"), Some("bc")]));
        assert_ne!(of([Some(""), None]), of([None, Some("")]));
    }
}
