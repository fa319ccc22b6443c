//! The files that a document root keeps to itself, by their names.

use crate::http::disk::as_path;
use crate::http::fields::is;

pub fn last_segment(path: &[u8]) -> &[u8] {
    &path[memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..]
}

/// `/.well-known/` is public by its definition (RFC 8615).
pub fn is_hidden(segment: &[u8], depth: usize) -> bool {
    segment.starts_with(b".") && !(depth == 0 && segment == b".well-known")
}

/// The words that follow the dots of a name.
fn extensions(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let parts = name[memchr::memchr(b'.', name).map_or(name.len(), |dot| dot + 1)..].split(|&byte| byte == b'.');
    parts.map(|part| part.split(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default())
}

/// Returns true for a picture, a script for the browser and the like, which no editor makes of another file.
fn is_asset(name: &[u8]) -> bool {
    let media_type = mime_guess::from_path(as_path(name)).first_raw().unwrap_or_default();
    ["image/", "font/", "audio/", "video/"].iter().any(|start| media_type.starts_with(start))
        || extensions(name)
            .next_back()
            .is_some_and(|last| ["css", "js", "mjs", "map", "pdf", "wasm", "woff"].iter().any(|it| is(last, it)))
}

/// Returns true for PHP code, and for what editors and deployments leave beside it: `x.php~`, `x.php.bak`, `#x.php#`.
pub fn is_source(name: &[u8]) -> bool {
    let is_php = |word: &[u8]| {
        let plain = if matches!(word, [_, _, _, b'0'..=b'9']) { &word[..3] } else { word };
        is(plain, "php") || ["phps", "pht", "phtml", "phar", "inc"].iter().any(|it| is(word, it))
    };
    extensions(name).any(is_php) && !is_asset(name)
}

/// Returns true for a database, a dump or a log, also once it is rotated or compressed: `a.db-wal`, `a.sql.gz`, `a.log.1`.
pub fn is_data(name: &[u8]) -> bool {
    const DATA: [&str; 9] = ["sqlite", "sqlite2", "sqlite3", "db", "db3", "s3db", "sql", "dump", "log"];
    const AFTER: [&str; 11] = ["gz", "bz2", "xz", "zst", "br", "zip", "tar", "bak", "old", "orig", "backup"];
    let is_suffix = |word: &&[u8]| word.iter().all(u8::is_ascii_digit) || AFTER.iter().any(|it| is(word, it));
    let stem = name.split(|byte| matches!(byte, b'.' | b'-')).next().unwrap_or_default();
    match extensions(name).rfind(|word| !is_suffix(word)) {
        Some(last) => DATA.iter().any(|it| is(last, it)),
        None => ["error_log", "access_log", "php_errorlog"].iter().any(|it| is(stem, it)),
    }
}
