//! Gives each page its own timeouts in PDO's dblib. FreeTDS keeps one pair for the process, which would cut others' queries short.
//!
//! So the page's own is set before each of its logins and queries, also on a persistent connection that another page has made.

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
    execute: unsafe extern "C" fn(Link) -> c_int,
    set_login_time: extern "C" fn(c_int) -> c_int,
    set_option: unsafe extern "C" fn(Link, c_int, *const c_char, c_int) -> c_int,
    has_option: unsafe extern "C" fn(Link, c_int, *const c_char) -> u8,
    clear_option: unsafe extern "C" fn(Link, c_int, *const c_char) -> c_int,
}

/// Each timeout is in seconds, and 0 for the one in freetds.conf.
#[derive(Clone, Copy, Default)]
struct Page {
    login: c_int,
    query: c_int,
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
            execute: imports::find(c"dbsqlexec")?,
            set_login_time: imports::find(c"dbsetlogintime")?,
            set_option: imports::find(c"dbsetopt")?,
            has_option: imports::find(c"dbisopt")?,
            clear_option: imports::find(c"dbclropt")?,
        })
    };
    let Some(dblib) = find() else { return Vec::new() };
    DBLIB.get_or_init(|| dblib);
    Vec::from(redirects![
        "dbsetlogintime" => set_login_time::<H>, "dbsettime" => set_time::<H>, "tdsdbopen" => open::<H>, "dbsqlexec" => execute::<H>,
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

fn with_page<H: Libraries, T: Default>(action: impl FnOnce(&Php, &mut Page) -> T) -> T {
    Php::with(|php| action(php, PAGES.borrow_mut(php).entry(H::page(php)).or_default())).unwrap_or_default()
}

extern "C" fn set_login_time<H: Libraries>(seconds: c_int) -> c_int {
    with_page::<H, _>(|_, page| page.login = seconds);
    SUCCEED
}

extern "C" fn set_time<H: Libraries>(seconds: c_int) -> c_int {
    with_page::<H, _>(|_, page| page.query = seconds);
    SUCCEED
}

unsafe extern "C" fn open<H: Libraries>(login: *mut c_void, server: *const c_char, is_microsoft: c_int) -> Link {
    with_page::<H, _>(|php, page| begin_login(php, page.login));
    // SAFETY: the caller's own call.
    let link = unsafe { (DBLIB.wait().open)(login, server, is_microsoft) };
    Php::with(|php| LOGIN.set(php, None));
    link
}

unsafe extern "C" fn execute<H: Libraries>(link: Link) -> c_int {
    let (dblib, seconds) = (DBLIB.wait(), with_page::<H, _>(|_, page| page.query));
    // SAFETY: the caller's own call, on a link that is open. FreeTDS copies the text.
    unsafe {
        if seconds > 0 {
            (dblib.set_option)(link, DBSETTIME, format!("{seconds}\0").as_ptr().cast(), 0);
        } else if (dblib.has_option)(link, DBSETTIME, c"".as_ptr()) != 0 {
            (dblib.clear_option)(link, DBSETTIME, c"".as_ptr());
        }
        (dblib.execute)(link)
    }
}
