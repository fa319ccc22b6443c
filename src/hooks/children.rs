//! Whose each child process is. A page that waits for any child must not reap another's, which would lose its exit code.

use std::cell::RefCell;
use std::ffi::c_int;

use libc::pid_t;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libc::owner;
use crate::engine::Php;
use crate::runtime::{on, state};
use crate::sys::process;

state! {
    /// The page of each child that has not been reaped.
    #[until(RequestEnd, Fork)]
    static PAGES: RefCell<FxHashMap<pid_t, i64>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// Children that nobody will wait for. One that has ended is a zombie until the next wait for any.
    #[until(Fork)]
    static ORPHANS: RefCell<Vec<pid_t>> = RefCell::new(Vec::new());
}

on!(RequestEnd, |php| reap_orphans(php));

pub fn note_start(php: &Php, child: pid_t) {
    match owner::page(php) {
        0 => PAGES.borrow_mut(php).remove(&child),
        page => PAGES.borrow_mut(php).insert(child, page),
    };
}

/// Call it after a wait that has named `child`, which may only have been stopped.
pub fn note_wait(php: &Php, child: pid_t) {
    let mut pages = PAGES.borrow_mut(php);
    if pages.contains_key(&child) && !process::is_child(child) {
        pages.remove(&child);
    }
}

/// The running page's children that `selector` stands for in waitpid(). None if that is one child, or outside a page.
pub fn selected(php: &Php, selector: c_int) -> Option<Vec<pid_t>> {
    let page = owner::page(php);
    if page == 0 || selector > 0 {
        return None;
    }
    let group = if selector == 0 { process::group_of(0) } else { selector.checked_neg() };
    let is_selected = |child| selector == -1 || process::group_of(child) == group;
    let pages = PAGES.borrow(php);
    Some(pages.iter().filter(|(child, own)| **own == page && is_selected(**child)).map(|(child, _)| *child).collect())
}

pub fn abandon(php: &Php, child: pid_t) {
    PAGES.borrow_mut(php).remove(&child);
    ORPHANS.borrow_mut(php).push(child);
}

pub fn reap_orphans(php: &Php) {
    ORPHANS.borrow_mut(php).retain(|orphan| !process::try_reap(*orphan));
}

pub fn end_page(php: &Php) {
    let page = owner::page(php);
    PAGES.borrow_mut(php).retain(|_, own| *own != page);
}
