//! Whose each child process is. A page that waits for any child must not reap another's, which would lose its exit code.

use std::cell::RefCell;
use std::ffi::c_int;

use libc::pid_t;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libc::owner;
use crate::engine::Php;
use crate::runtime::{on, state};
use crate::sys::process;

struct Child {
    page: i64,
    /// Its page has had SIGCHLD for it.
    is_announced: bool,
}

state! {
    /// Each child of a page that has not been reaped.
    #[until(RequestEnd, Fork)]
    static CHILDREN: RefCell<FxHashMap<pid_t, Child>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// Children that nobody will wait for. One that has ended is a zombie until the next wait, or the end of a page.
    #[until(Fork)]
    static ORPHANS: RefCell<Vec<pid_t>> = RefCell::new(Vec::new());
}

on!(RequestEnd, |php| reap_orphans(php));

pub fn note_start(php: &Php, child: pid_t) {
    match owner::page(php) {
        0 => CHILDREN.borrow_mut(php).remove(&child),
        page => CHILDREN.borrow_mut(php).insert(child, Child { page, is_announced: false }),
    };
}

/// Call it after a wait that has named `child`, which may only have been stopped.
pub fn note_wait(php: &Php, child: pid_t) {
    let mut children = CHILDREN.borrow_mut(php);
    if children.contains_key(&child) && !process::is_child(child) {
        children.remove(&child);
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
    let children = CHILDREN.borrow(php);
    Some(
        children
            .iter()
            .filter(|(child, own)| own.page == page && is_selected(**child))
            .map(|(child, _)| *child)
            .collect(),
    )
}

pub fn abandon(php: &Php, child: pid_t) {
    CHILDREN.borrow_mut(php).remove(&child);
    ORPHANS.borrow_mut(php).push(child);
}

pub fn reap_orphans(php: &Php) {
    ORPHANS.borrow_mut(php).retain(|orphan| !process::try_reap(*orphan));
}

/// Returns true if a child of that page has ended since the last call.
pub fn take_ending(php: &Php, page: i64) -> bool {
    let mut has_ended = false;
    for (id, child) in CHILDREN.borrow_mut(php).iter_mut().filter(|(_, it)| it.page == page && !it.is_announced) {
        child.is_announced = !process::would_wait(libc::P_PID, *id as _, libc::WEXITED);
        has_ended |= child.is_announced;
    }
    has_ended
}

/// With `is_realm`, nothing is left that could wait for the page's children, so they are reaped as they end.
pub fn end_page(php: &Php, is_realm: bool) {
    let page = owner::page(php);
    for (child, _) in CHILDREN.borrow_mut(php).extract_if(|_, child| child.page == page) {
        if is_realm {
            ORPHANS.borrow_mut(php).push(child);
        }
    }
    reap_orphans(php);
}
