//! `phasync\ext\session_changes()`: a digest of the statements by which a realm has changed a connection's session.
//!
//! A second connection can stand in for the first only if both have the same. It is told from the SQL, so what a stored
//! function does is missed.

use std::cell::RefCell;
use std::hash::BuildHasher;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::statements;
use crate::engine::{Call, Object, Php, Result, handler};
use crate::hooks::guard::Id;
use crate::hooks::libc::owner;
use crate::runtime::{realm, state};

state! {
    /// By the page, and the address of the driver's object.
    #[until(RequestEnd)]
    static DIGESTS: RefCell<FxHashMap<(i64, Id), u64>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

pub fn function() -> FunctionBuilder<'static> {
    FunctionBuilder::new("phasync\\ext\\session_changes", handler!(session_changes))
        .arg(Arg::new("connection", DataType::Mixed))
        .returns(DataType::Long, false, false)
}

fn session_changes(php: &mut Php, call: Call) -> Result<i64> {
    let digest = |object: Object| DIGESTS.borrow(php).get(&(owner::page(php), object.id())).copied();
    Ok(call.object(1).and_then(digest).unwrap_or(0) as i64)
}

pub fn note_statement(php: &Php, call: Call, connection: &Object) {
    if realm::running(php) != 0
        && let Some(sql) = statements::session_change(php, call)
    {
        let mut digests = DIGESTS.borrow_mut(php);
        let digest = digests.entry((owner::page(php), connection.id())).or_default();
        *digest = FxBuildHasher.hash_one((*digest, sql));
    }
}

pub fn note_free(php: &Php, object: &Object) {
    DIGESTS.borrow_mut(php).remove(&(owner::page(php), object.id()));
}

pub fn end_page(php: &Php) {
    DIGESTS.borrow_mut(php).retain(|(page, _), _| *page != owner::page(php));
}
