//! What can be told of a call of a database driver from its name, and from a glance at its SQL.

use crate::engine::data::Data;
use crate::engine::{Call, Php};

/// The methods of PDO, mysqli and SQLite3 that can begin, end or take part in a transaction, in any case. The
/// functions of mysqli and pgsql have a prefix before these.
const STATEMENTS: [&str; 38] = [
    "query",
    "execute",
    "exec",
    "prepare",
    "begintransaction",
    "commit",
    "rollback",
    "begin_transaction",
    "autocommit",
    "real_query",
    "multi_query",
    "execute_query",
    "stmt_execute",
    "savepoint",
    "release_savepoint",
    "reap_async_query",
    "next_result",
    "nextrowset",
    "querysingle",
    "query_params",
    "send_query",
    "send_query_params",
    "send_execute",
    "send_prepare",
    "get_result",
    "insert",
    "update",
    "delete",
    "select",
    "copy_from",
    "copy_to",
    "lo_create",
    "lo_import",
    "lo_unlink",
    "pgsqlcopyfromarray",
    "pgsqlcopyfromfile",
    "copyfromarray",
    "copyfromfile",
];

fn short_name<'a>(call: Call<'a>) -> &'a [u8] {
    let name = call.frame().name();
    name.strip_prefix(b"mysqli_").or_else(|| name.strip_prefix(b"pg_")).unwrap_or(name)
}

fn is_any_of(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

#[inline]
pub fn is_statement(call: Call) -> bool {
    is_any_of(short_name(call), &STATEMENTS)
}

/// The first string among its arguments, or for the preparing of a named statement the last.
fn sql<'a>(php: &'a Php, call: Call<'a>) -> &'a [u8] {
    let mut texts = (1..=3).filter_map(|number| match Data::argument(php, call, number) {
        Data::Bytes(text) => Some(text),
        _ => None,
    });
    if short_name(call).ends_with(b"prepare") { texts.next_back() } else { texts.next() }.unwrap_or_default()
}

fn words(sql: &[u8]) -> impl Iterator<Item = &[u8]> {
    sql.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.\"".contains(byte)).filter(|word| !word.is_empty())
}

pub fn ends_transaction(php: &Php, call: Call) -> bool {
    let ends = |word: &[u8]| is_any_of(word, &["commit", "rollback", "end", "abort"]);
    ends(short_name(call)) || words(sql(php, call)).next().is_some_and(ends)
}

/// Returns true if the call may leave something in a session of PostgreSQL that `DISCARD ALL` does not remove: the seed of
/// random(), a library, or the name of a custom setting, which then reads as an empty string and not as missing.
pub fn outlasts_discard(php: &Php, call: Call) -> bool {
    let mut is_after_set = false;
    for (index, word) in words(sql(php, call)).enumerate() {
        let function = word.strip_prefix(b"pg_catalog.").unwrap_or(word);
        if is_any_of(function, &["set_config", "setseed", "dblink_connect"])
            || index == 0 && is_any_of(word, &["load"])
            || is_after_set && (word.contains(&b'.') || is_any_of(word, &["seed"]))
        {
            return true;
        }
        is_after_set = is_any_of(word, &["set"]) || is_after_set && is_any_of(word, &["local", "session"]);
    }
    false
}

pub fn makes_savepoint(php: &Php, call: Call) -> bool {
    let is_it = |word: &[u8]| is_any_of(word, &["savepoint"]);
    is_it(short_name(call)) || words(sql(php, call)).next().is_some_and(is_it)
}

/// Returns the call's SQL, if that may change what later statements on the connection see, or take a lock that lasts.
pub fn session_change<'a>(php: &'a Php, call: Call<'a>) -> Option<&'a [u8]> {
    const COMMANDS: [&str; 8] = ["set", "use", "lock", "call", "do", "reset", "declare", "prepare"];
    const FUNCTIONS: [&str; 6] =
        ["set_config", "pg_catalog.set_config", "get_lock", "pg_advisory_lock", "pg_try_advisory_lock", "temporary"];
    let sql = sql(php, call);
    let changes = |(index, word): (usize, &[u8])| {
        is_any_of(word, &FUNCTIONS)
            || index == 0 && is_any_of(word, &COMMANDS)
            || index == 1 && is_any_of(word, &["temp"])
    };
    (words(sql).enumerate().any(changes) || memchr::memmem::find(sql, b":=").is_some()).then_some(sql)
}
