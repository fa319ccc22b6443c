//! Gives each page its own timeouts in PDO's dblib. FreeTDS keeps one pair for the process, which would cut others' queries short.
//!
//! The timeout of queries is set on each of the page's connections instead. That of a login is set for as long as the page connects.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libraries::Libraries;
use crate::engine::{Global, Php};
use crate::sys::imports::{self, Redirect, redirects};

type Link = *mut c_void;

const SUCCEED: c_int = 1;
const DBSETTIME: c_int = 34;

struct Dblib {
    open: unsafe extern "C" fn(*mut c_void, *const c_char, c_int) -> Link,
    close: unsafe extern "C" fn(Link),
    set_login_time: extern "C" fn(c_int) -> c_int,
    set_option: unsafe extern "C" fn(Link, c_int, *const c_char, c_int) -> c_int,
    clear_option: unsafe extern "C" fn(Link, c_int, *const c_char) -> c_int,
}

/// Each timeout is in seconds, and 0 for the one in freetds.conf.
#[derive(Default)]
struct Page {
    login: c_int,
    query: c_int,
    links: Vec<Link>,
}

static DBLIB: OnceLock<Dblib> = OnceLock::new();
static PAGES: Global<RefCell<FxHashMap<i64, Page>>> = Global::new(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));
/// The timeout of the login that is running.
static LOGIN: Global<Cell<Option<c_int>>> = Global::new(Cell::new(None));

pub fn timeouts<H: Libraries>() -> Vec<Redirect> {
    // SAFETY: each field has the signature of the function that it is found by.
    let find = || unsafe {
        Some(Dblib {
            open: imports::find(c"tdsdbopen")?,
            close: imports::find(c"dbclose")?,
            set_login_time: imports::find(c"dbsetlogintime")?,
            set_option: imports::find(c"dbsetopt")?,
            clear_option: imports::find(c"dbclropt")?,
        })
    };
    let Some(dblib) = find() else { return Vec::new() };
    DBLIB.get_or_init(|| dblib);
    Vec::from(redirects![
        "dbsetlogintime" => set_login_time::<H>, "dbsettime" => set_time::<H>, "tdsdbopen" => open::<H>, "dbclose" => close,
    ])
}

pub fn end_page(php: &Php, page: i64) {
    PAGES.borrow_mut(php).remove(&page);
}

/// FreeTDS reads the timeout of a login after its lookup of the host, during which another page may set its own.
#[inline]
pub fn with_login_aside<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    let login = LOGIN.replace(php, None);
    let result = wait(php);
    if let Some(seconds) = login {
        begin_login(php, seconds);
    }
    result
}

fn begin_login(php: &Php, seconds: c_int) {
    LOGIN.set(php, Some(seconds));
    (DBLIB.wait().set_login_time)(seconds);
}

fn with_page<H: Libraries>(action: impl FnOnce(&Php, &mut Page)) -> c_int {
    Php::with(|php| action(php, PAGES.borrow_mut(php).entry(H::page(php)).or_default()));
    SUCCEED
}

/// # Safety
/// `link` is open.
unsafe fn limit_queries(link: Link, seconds: c_int) {
    let (dblib, text) = (DBLIB.wait(), format!("{seconds}\0"));
    // SAFETY: the caller vouches for the link, and FreeTDS copies the text.
    unsafe {
        match seconds {
            1.. => (dblib.set_option)(link, DBSETTIME, text.as_ptr().cast(), 0),
            _ => (dblib.clear_option)(link, DBSETTIME, c"".as_ptr()),
        };
    }
}

extern "C" fn set_login_time<H: Libraries>(seconds: c_int) -> c_int {
    with_page::<H>(|_, page| page.login = seconds)
}

extern "C" fn set_time<H: Libraries>(seconds: c_int) -> c_int {
    with_page::<H>(|_, page| {
        page.query = seconds;
        for link in &page.links {
            // SAFETY: `close` takes a link off its list.
            unsafe { limit_queries(*link, seconds) };
        }
    })
}

unsafe extern "C" fn open<H: Libraries>(login: *mut c_void, server: *const c_char, is_microsoft: c_int) -> Link {
    let mut query = 0;
    with_page::<H>(|php, page| {
        begin_login(php, page.login);
        query = page.query;
    });
    // SAFETY: the caller's own call.
    let link = unsafe { (DBLIB.wait().open)(login, server, is_microsoft) };
    with_page::<H>(|php, page| {
        LOGIN.set(php, None);
        if !link.is_null() {
            page.links.push(link);
        }
    });
    if !link.is_null() && query > 0 {
        // SAFETY: it has just been opened.
        unsafe { limit_queries(link, query) };
    }
    link
}

unsafe extern "C" fn close(link: Link) {
    Php::with(|php| {
        for page in PAGES.borrow_mut(php).values_mut() {
            page.links.retain(|other| *other != link);
        }
    });
    // SAFETY: the caller's own call.
    unsafe { (DBLIB.wait().close)(link) };
}
