//! PQconnectdb() and PQfinish(), as pgsql and PDO call them.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::deallocation;
use super::libpq::{LIBPQ, Libpq, NoticeProcessor, Pointer};
use crate::engine::{Php, exception};
use crate::hooks::databases::pool::{self, Attempt, Connector, Reuse, Session, Target};
use crate::hooks::guard;
use crate::hooks::libc::family::Family;
use crate::hooks::libc::owner::Owner;
use crate::hooks::libc::{Hooked, manager, redirect};
use crate::runtime::state;
use crate::sys::imports::Redirect;
use crate::sys::{descriptor, environment, socket};

const CONNECTION_OK: c_int = 0;
const COMMAND_OK: c_int = 1;
const TRANSACTION_IDLE: c_int = 0;
/// What a new connection has, of both its verbosity and the visibility of context.
const ERRORS_DEFAULT: c_int = 1;
const ERRORS_VERBOSE: c_int = 2;

type Connection = NonNull<std::ffi::c_void>;

state! {
    /// The persistent connections of pgsql, by their owner and their string.
    #[until(ProcessEnd)]
    static PERSISTENT: RefCell<FxHashMap<(u64, Rc<[u8]>), Connection>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// For each of those, how many closes are to come before the one that counts: one for each link, and one for its owner.
    #[until(ProcessEnd)]
    static SHARES: RefCell<FxHashMap<NonZeroUsize, u32>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

pub fn install() {
    if LIBPQ.is_some() {
        // SAFETY: each replacement has its original's signature, and does what it does or fails as it may.
        let redirects = unsafe {
            [Redirect::new("PQconnectdb", connect as *const ()), Redirect::new("PQfinish", finish as *const ())]
        };
        redirect(&redirects, &["pgsql.so", "pdo_pgsql.so"]);
    }
}

/// Returns true if more than one link or owner has the connection.
pub fn is_shared(php: &Php, connection: NonZeroUsize) -> bool {
    SHARES.borrow(php).contains_key(&connection)
}

struct Backend {
    connection: Connection,
    libpq: &'static Libpq,
    default_notices: NoticeProcessor,
    /// Otherwise its driver has it.
    is_idle: bool,
}

impl Session for Backend {
    fn descriptor(&self) -> RawFd {
        // SAFETY: the connection is live.
        unsafe { (self.libpq.socket)(self.connection.as_ptr()) }
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        if self.is_idle {
            socket::discard_input(self.descriptor());
            // SAFETY: nothing else has the connection.
            unsafe { (self.libpq.finish)(self.connection.as_ptr()) };
        }
    }
}

impl Backend {
    fn send_reset(&mut self) -> bool {
        let (libpq, connection) = (self.libpq, self.connection.as_ptr());
        // SAFETY: the connection is live, and its driver is giving it up.
        self.is_idle = unsafe {
            libpq.ignore_notices(connection);
            (libpq.transaction_status)(connection) == TRANSACTION_IDLE
                && (libpq.set_non_blocking)(connection, 0) == 0
                && (libpq.send_query)(connection, c"DISCARD ALL".as_ptr()) == 1
        };
        self.is_idle
    }

    /// Returns true if the connection is like a new one now.
    fn finish_reset(&self) -> bool {
        let (libpq, connection, mut is_reset) = (self.libpq, self.connection.as_ptr(), true);
        // SAFETY: nothing else has the connection, and each result and notification is this call's own.
        unsafe {
            while let Some(result) = NonNull::new((libpq.get_result)(connection)) {
                is_reset &= (libpq.result_status)(result.as_ptr()) == COMMAND_OK;
                (libpq.clear)(result.as_ptr());
            }
            while let Some(notification) = NonNull::new((libpq.next_notification)(connection)) {
                (libpq.free)(notification.as_ptr());
            }
            (libpq.set_verbosity)(connection, ERRORS_DEFAULT);
            (libpq.set_context_visibility)(connection, ERRORS_DEFAULT);
            (libpq.set_notice_processor)(connection, self.default_notices, null_mut());
            // All that a server sends to an idle session is that it is ending it.
            is_reset
                && (libpq.status)(connection) == CONNECTION_OK
                && !descriptor::is_ready(self.descriptor(), libc::POLLIN)
        }
    }
}

struct Request<'a> {
    libpq: &'static Libpq,
    settings: &'a CStr,
    /// Null, the last connection that failed, or the one that has been made.
    result: Pointer,
}

impl Request<'_> {
    /// # Safety
    /// `connection` is null, or live and nobody else's.
    unsafe fn replace_result(&mut self, connection: Pointer) {
        // SAFETY: the last is null or has failed, and nothing else has it.
        unsafe { (self.libpq.finish)(std::mem::replace(&mut self.result, connection)) };
    }

    /// # Safety
    /// `connection` is null or live.
    unsafe fn error_of(&self, connection: Pointer) -> String {
        // SAFETY: the result is a C string, for null too.
        unsafe { CStr::from_ptr((self.libpq.error_message)(connection)) }.to_string_lossy().into_owned()
    }

    /// libpq gives only the text of an error of connecting.
    fn was_refused(&self) -> bool {
        const FULL: [&str; 4] = [
            "too many clients",
            "remaining connection slots",
            "too many connections for",
            "no more connections allowed",
        ];
        const OTHER: [&str; 5] =
            ["authentication failed", "does not exist", "pg_hba.conf", "database system is", "not permitted"];
        // SAFETY: both connections are null or live, and the second is this call's own.
        unsafe {
            let error = self.error_of(self.result);
            let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
            // Two spaces follow the severity of an error that is the server's.
            if says(&FULL) || says(&OTHER) || !error.contains(":  ") || exception::check().is_err() {
                return says(&FULL);
            }
            // It may be in another language. A verbose error has its code.
            let again = (self.libpq.connect_start)(self.settings.as_ptr());
            (self.libpq.set_verbosity)(again, ERRORS_VERBOSE);
            (self.libpq.reset)(again);
            let is_full = (self.libpq.status)(again) == CONNECTION_OK || self.error_of(again).contains(" 53300: ");
            (self.libpq.finish)(again);
            is_full
        }
    }

    /// Returns the address and the user.
    fn account(&self) -> [Vec<u8>; 2] {
        let (mut address, mut user) = (b"postgres".to_vec(), Vec::new());
        // SAFETY: the result is null or a list that ends with a null name, whose values are null or C strings.
        unsafe {
            let Some(all) = NonNull::new((self.libpq.parse_settings)(self.settings.as_ptr(), null_mut())) else {
                return [address, user];
            };
            let settings = (0..).map(|index| all.add(index).as_ref()).take_while(|setting| !setting.name.is_null());
            for setting in settings.filter(|setting| !setting.value.is_null()) {
                match (CStr::from_ptr(setting.name).to_bytes(), CStr::from_ptr(setting.value).to_bytes_with_nul()) {
                    (b"port", b"5432\0") => {}
                    (b"service" | b"host" | b"hostaddr" | b"port", value) => address.extend(value),
                    (b"user", value) => user.extend(value),
                    _ => {}
                }
            }
            (self.libpq.free_settings)(all.as_ptr());
        }
        [address, user]
    }

    fn make(&mut self, hooked: &mut Hooked) {
        let is_pooled = pool::is_active(hooked.php) && {
            let [address, user] = self.account();
            // libpq takes from the environment what the string leaves out.
            let key = [self.settings.to_bytes_with_nul(), &environment::starting_with(b"PG")].concat();
            pool::connect(hooked, &Target { address: &address, user: &user, key: &key }, self).is_some()
        };
        if !is_pooled {
            // SAFETY: the caller's own call.
            self.result = unsafe { (self.libpq.connect)(self.settings.as_ptr()) };
        } else if self.result.is_null() {
            self.result = self.libpq.failed_connection();
        }
    }

    fn is_connected(&self) -> bool {
        // SAFETY: the result is null or live.
        unsafe { (self.libpq.status)(self.result) == CONNECTION_OK }
    }

    /// Gives the connection that the running owner has had for these settings, if it has had one.
    fn make_persistent(&mut self, hooked: &mut Hooked) {
        let owner = Owner::current(hooked.php);
        let key = (owner.serial, Rc::from(self.settings.to_bytes()));
        let known = PERSISTENT.borrow(hooked.php).get(&key).copied();
        if let Some(connection) = known {
            self.result = connection.as_ptr();
            // SAFETY: the owner's share keeps it alive. These are the calls of pg_pconnect().
            unsafe {
                if !self.is_connected() {
                    (self.libpq.reset)(self.result);
                }
                if !guard::is_in_use(hooked.php, connection.addr()) {
                    (self.libpq.clear)((self.libpq.exec)(self.result, c"RESET ALL".as_ptr()));
                }
            }
        } else {
            self.make(hooked);
        }
        let Some(connection) = NonNull::new(self.result).filter(|_| known.is_some() || self.is_connected()) else {
            return;
        };
        *SHARES.borrow_mut(hooked.php).entry(connection.addr()).or_default() += 1;
        if known.is_none() {
            PERSISTENT.borrow_mut(hooked.php).insert(key.clone(), connection);
            owner.at_end(move |php| {
                PERSISTENT.borrow_mut(php).remove(&key);
                // SAFETY: the owner's share has kept it alive.
                unsafe { finish(connection.as_ptr()) };
            });
        }
    }
}

impl Connector for Request<'_> {
    fn connect(&mut self, _: &mut Php) -> Attempt {
        // SAFETY: the caller's own call.
        unsafe { self.replace_result((self.libpq.connect)(self.settings.as_ptr())) };
        match NonNull::new(self.result).filter(|_| self.is_connected()) {
            Some(connection) => {
                // SAFETY: the connection is live. With no new processor, this only gives the present one.
                let default_notices = unsafe { (self.libpq.set_notice_processor)(self.result, None, null_mut()) };
                let backend = Backend { connection, libpq: self.libpq, default_notices, is_idle: false };
                Attempt::Connected(connection.addr(), Box::new(backend))
            }
            None if self.was_refused() => Attempt::Refused,
            None => Attempt::Failed,
        }
    }

    fn reuse(&mut self, _: &mut Php, session: Box<dyn Session>) -> Reuse {
        match (session as Box<dyn Any>).downcast::<Backend>() {
            Ok(mut backend) if backend.finish_reset() => {
                backend.is_idle = false;
                // SAFETY: the pool has given the connection up.
                unsafe { self.replace_result(backend.connection.as_ptr()) };
                Reuse::Reused(backend.connection.addr(), backend)
            }
            _ => Reuse::Dead,
        }
    }
}

unsafe extern "C" fn connect(settings: *const c_char) -> Pointer {
    let Some(libpq) = LIBPQ.as_ref() else { return null_mut() };
    // SAFETY: the caller passes a C string, and keeps it while it waits.
    let mut request = Request { libpq, settings: unsafe { CStr::from_ptr(settings) }, result: null_mut() };
    let make = |hooked: &mut Hooked| {
        let is_persistent = hooked.call.frame().name() == b"pg_pconnect" && manager::any(hooked.php);
        if is_persistent {
            request.make_persistent(hooked)
        } else {
            request.make(hooked)
        }
        Some(())
    };
    // SAFETY: a driver connects under an internal function.
    let is_handled = unsafe { Php::enter(|php| Hooked::of(php, Family::Databases, make)) }.flatten();
    // SAFETY: the caller's own call.
    is_handled.map_or_else(|| unsafe { (libpq.connect)(settings) }, |()| request.result)
}

unsafe extern "C" fn finish(connection: Pointer) {
    let (Some(libpq), Some(id)) = (LIBPQ.as_ref(), NonZeroUsize::new(connection.addr())) else { return };
    let stays_open = Php::with(|php| {
        deallocation::forget(php, id);
        let Some(shares) = SHARES.borrow_mut(php).remove(&id) else {
            let reset =
                |session: &mut dyn Session| (session as &mut dyn Any).downcast_mut().is_some_and(Backend::send_reset);
            return pool::give_back(php, id, reset);
        };
        if shares > 1 {
            SHARES.borrow_mut(php).insert(id, shares - 1);
        }
        // SAFETY: the connection is live. Its notices may be going to the link that is being freed.
        unsafe { libpq.ignore_notices(connection) };
        true
    });
    if stays_open != Some(true) {
        // SAFETY: the caller's own call.
        unsafe { (libpq.finish)(connection) };
    }
}
