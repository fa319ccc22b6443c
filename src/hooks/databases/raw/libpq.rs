//! The functions of libpq, which only another extension links to, and the default link of pgsql.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{zend_module_entry, zend_object};

use crate::engine::raw::{find, module_registry, slice};
use crate::engine::{Global, Object, Php};
use crate::hooks::raw::{connection, library};

pub type Pointer = *mut c_void;
pub type NoticeProcessor = Option<unsafe extern "C" fn(Pointer, *const c_char)>;

/// `PQconninfoOption`.
#[repr(C)]
pub struct Setting {
    pub name: *const c_char,
    defaults: [*const c_char; 2],
    pub value: *const c_char,
    for_dialogs: [usize; 3],
}

library! {
    pub static LIBPQ: Libpq;
    cancel: c"PQcancel" unsafe extern "C" fn(Pointer, *mut c_char, c_int) -> c_int,
    clear: c"PQclear" unsafe extern "C" fn(Pointer),
    connect: c"PQconnectdb" unsafe extern "C" fn(*const c_char) -> Pointer,
    connect_start: c"PQconnectStart" unsafe extern "C" fn(*const c_char) -> Pointer,
    error_message: c"PQerrorMessage" unsafe extern "C" fn(Pointer) -> *const c_char,
    exec: c"PQexec" unsafe extern "C" fn(Pointer, *const c_char) -> Pointer,
    finish: c"PQfinish" unsafe extern "C" fn(Pointer),
    free: c"PQfreemem" unsafe extern "C" fn(Pointer),
    free_cancel: c"PQfreeCancel" unsafe extern "C" fn(Pointer),
    free_settings: c"PQconninfoFree" unsafe extern "C" fn(*mut Setting),
    get_cancel: c"PQgetCancel" unsafe extern "C" fn(Pointer) -> Pointer,
    get_result: c"PQgetResult" unsafe extern "C" fn(Pointer) -> Pointer,
    is_busy: c"PQisBusy" unsafe extern "C" fn(Pointer) -> c_int,
    next_notification: c"PQnotifies" unsafe extern "C" fn(Pointer) -> Pointer,
    parse_settings: c"PQconninfoParse" unsafe extern "C" fn(*const c_char, *mut *mut c_char) -> *mut Setting,
    reset: c"PQreset" unsafe extern "C" fn(Pointer),
    result_status: c"PQresultStatus" unsafe extern "C" fn(Pointer) -> c_int,
    send_query: c"PQsendQuery" unsafe extern "C" fn(Pointer, *const c_char) -> c_int,
    set_context_visibility: c"PQsetErrorContextVisibility" unsafe extern "C" fn(Pointer, c_int) -> c_int,
    set_non_blocking: c"PQsetnonblocking" unsafe extern "C" fn(Pointer, c_int) -> c_int,
    set_notice_processor: c"PQsetNoticeProcessor" unsafe extern "C" fn(Pointer, NoticeProcessor, Pointer) -> NoticeProcessor,
    set_verbosity: c"PQsetErrorVerbosity" unsafe extern "C" fn(Pointer, c_int) -> c_int,
    socket: c"PQsocket" unsafe extern "C" fn(Pointer) -> c_int,
    status: c"PQstatus" unsafe extern "C" fn(Pointer) -> c_int,
    transaction_status: c"PQtransactionStatus" unsafe extern "C" fn(Pointer) -> c_int,
}

impl Libpq {
    /// A new connection that has failed, on its syntax. Null if memory has run out.
    pub fn failed_connection(&self) -> Pointer {
        // SAFETY: the argument is a C string.
        unsafe { (self.connect_start)(c"-".as_ptr()) }
    }

    /// # Safety
    /// `connection` is live.
    pub unsafe fn ignore_notices(&self, connection: Pointer) {
        extern "C" fn ignore(_: Pointer, _: *const c_char) {}
        // SAFETY: the caller vouches for the connection.
        unsafe { (self.set_notice_processor)(connection, Some(ignore), null_mut()) };
    }
}

/// Where pgsql has its default link. It installs no header, and the place differs between versions.
static DEFAULT_LINK: Global<Cell<Option<NonNull<*mut zend_object>>>> = Global::new(Cell::new(None));

/// For right after a connect, which has made `link` the default one.
pub fn find_default_link(php: &Php, link: &Object) {
    if DEFAULT_LINK.get(php).is_some() {
        return;
    }
    // SAFETY: the table holds pointers to modules, whose globals have the size that they state.
    unsafe {
        let Some(module) = find::<zend_module_entry>(&raw const module_registry, "pgsql") else { return };
        let start = module.as_ref().globals_ptr.cast::<*mut zend_object>();
        let words = slice(start, module.as_ref().globals_size / size_of::<usize>());
        let index = words.iter().position(|word| *word == link.as_ptr());
        DEFAULT_LINK.set(php, index.and_then(|index| NonNull::new(start.add(index))));
    }
}

/// Makes `link` the default one, and returns the last.
pub fn replace_default_link(php: &Php, link: Option<&Object>) -> Option<Object> {
    let place = DEFAULT_LINK.get(php)?;
    let link = link.filter(|link| connection::is_pgsql(php, link));
    let counted = link.map_or(null_mut(), |link| std::mem::ManuallyDrop::new(link.clone()).as_ptr());
    // SAFETY: the place holds null or a counted reference to a link, and gets the same.
    unsafe { NonNull::new(place.replace(counted)).map(|last| Object::adopt(last)) }
}
