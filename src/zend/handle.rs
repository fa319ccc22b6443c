//! Objects of other extensions that stand for a connection or a socket.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_object, zend_object_handlers};
use ext_php_rs::types::Zval;

use super::wrap::Function;
use super::{Array, Object, Result, compiler_globals, find, patch};

unsafe extern "C" {
    fn phasync_is_instance(object: *mut zend_object, class: *mut zend_class_entry) -> bool;
    fn phasync_object_start(object: *mut zend_object) -> *mut c_void;
    fn phasync_connection(object: *mut zend_object, kind: c_int, shared: *mut bool) -> *mut c_void;
    fn phasync_bound_values(statement: *mut zend_object, values: *mut Zval);
    fn phasync_check_iteration(
        class: *mut zend_class_entry,
        kind: c_int,
        check: extern "C" fn(NonNull<zend_object>) -> bool,
    );
    fn phasync_next_object(handle: *mut u32) -> *mut zend_object;
    fn phasync_forget_pgsql_result(statement: *mut zend_object);
    fn phasync_handlers_of(class: *mut zend_class_entry) -> *mut zend_object_handlers;
    fn phasync_curl_files(handle: *mut zend_object, files: *mut Zval);
    fn phasync_announce_driver_methods(pdo: *mut zend_class_entry, found: extern "C" fn(NonNull<ffi::zend_function>));
}

/// In the order of the shim's kinds, and then the class of ext-sockets.
const CLASSES: [&str; 9] = [
    "pdo",
    "pdostatement",
    "mysqli",
    "mysqli_stmt",
    "mysqli_result",
    "pgsql\\connection",
    "pgsql\\lob",
    "pgsql\\result",
    "socket",
];
const PDO: usize = 0;
const PDO_STATEMENT: usize = 1;
const MYSQLI_RESULT: usize = 4;
const PGSQL: usize = 5;
const SOCKET: usize = 8;
/// Those whose objects talk to the server when they are freed.
const TALK_WHEN_FREED: std::ops::Range<usize> = 1..5;

type Check = fn(Object) -> Result;
type Destructor = unsafe extern "C" fn(*mut zend_object);

thread_local! {
    static LOADED: Cell<[Option<NonNull<zend_class_entry>>; CLASSES.len()]> = const { Cell::new([None; CLASSES.len()]) };
    static BEFORE_ITERATING: Cell<Option<Check>> = const { Cell::new(None) };
    static ON_DESTROY: Cell<Option<fn(Object)>> = const { Cell::new(None) };
    static DESTRUCTORS: RefCell<Vec<(*const zend_object_handlers, Destructor)>> = const { RefCell::new(Vec::new()) };
}

/// For start-up, once every module has declared its classes.
pub fn find_classes() {
    // SAFETY: the table holds pointers to classes.
    LOADED.set(CLASSES.map(|name| unsafe { find(compiler_globals.class_table, name) }));
}

pub enum Connection {
    /// It is not connected, or needs no connection.
    None,
    Exclusive(NonZeroUsize),
    /// One that it uses and does not keep alive.
    Borrowed(NonZeroUsize),
    /// One that other code reaches unseen, as a constructor elsewhere does a persistent one.
    Shared,
}

impl Object {
    pub fn id(&self) -> NonZeroUsize {
        NonZeroUsize::new(self.as_ptr().addr()).unwrap_or(NonZeroUsize::MIN)
    }

    fn kind(&self) -> Option<usize> {
        // SAFETY: the object is live, and internal classes live as long as the process.
        LOADED
            .get()
            .iter()
            .position(|class| class.is_some_and(|class| unsafe { phasync_is_instance(self.as_ptr(), class.as_ptr()) }))
    }

    /// None unless it is an object of PDO, mysqli or pgsql that can use a connection.
    pub fn connection(&self) -> Option<Connection> {
        let (kind, mut shared) = (self.kind().filter(|kind| *kind != SOCKET)?, false);
        // SAFETY: the object is of that kind.
        let connection = unsafe { phasync_connection(self.as_ptr(), kind as c_int, &mut shared) };
        Some(match NonZeroUsize::new(connection.addr()) {
            _ if shared => Connection::Shared,
            Some(id) if kind > PGSQL => Connection::Borrowed(id),
            Some(id) => Connection::Exclusive(id),
            None => Connection::None,
        })
    }

    /// What is bound to a PDOStatement and within reach of other code: variables and streams. None if nothing is.
    pub fn bound_values(&self) -> Option<Array> {
        let mut values = Zval::new();
        // SAFETY: the object is a PDOStatement.
        (self.kind() == Some(PDO_STATEMENT)).then(|| unsafe { phasync_bound_values(self.as_ptr(), &mut values) })?;
        values.is_array().then(|| Array(values))
    }

    /// None unless it is an open Socket.
    pub fn socket_descriptor(&self) -> Option<RawFd> {
        // SAFETY: a Socket starts with its descriptor.
        (self.kind() == Some(SOCKET))
            .then(|| unsafe { phasync_object_start(self.as_ptr()).cast::<c_int>().read() })
            .filter(|fd| *fd >= 0)
    }

    /// The streams that a handle of curl reads or writes. None if there are none.
    pub fn curl_files(&self) -> Option<Array> {
        let mut files = Zval::new();
        // SAFETY: the object is live, and the shim checks the type of what it holds.
        unsafe { phasync_curl_files(self.as_ptr(), &mut files) };
        files.is_array().then(|| Array(files))
    }
}

/// Shows `found` the methods that a driver adds to each PDO, such as pgsqlGetNotify(), as they are
/// looked up. Within a request; only the first call does anything.
pub fn on_driver_method(found: fn(Function)) {
    thread_local!(static FOUND: Cell<Option<fn(Function)>> = const { Cell::new(None) });
    extern "C" fn announce(method: NonNull<ffi::zend_function>) {
        FOUND.get().inspect(|found| found(Function(method)));
    }
    if let (None, Some(pdo)) = (FOUND.replace(Some(found)), LOADED.get()[PDO]) {
        // SAFETY: the class is PDO, whose handlers are writable.
        unsafe { phasync_announce_driver_methods(pdo.as_ptr(), announce) };
    }
}

/// Shows `destroying` each object that is about to talk to its server by being freed. If it keeps
/// the reference, the object lives on. Within a request; only the first call does anything.
pub fn on_destroy(destroying: fn(Object)) {
    unsafe extern "C" fn destroy(object: *mut zend_object) {
        // SAFETY: the engine holds a reference while it calls this, and frees the object only if no other is left.
        unsafe {
            let original = DESTRUCTORS
                .with_borrow(|all| all.iter().find(|known| known.0 == (*object).handlers).map(|known| known.1));
            original.inspect(|original| original(object));
            ON_DESTROY.get().inspect(|destroying| destroying(Object::share(NonNull::new_unchecked(object))));
        }
    }
    if ON_DESTROY.replace(Some(destroying)).is_some() {
        return;
    }
    for class in LOADED.get()[TALK_WHEN_FREED].iter().flatten() {
        // SAFETY: these classes make their own objects, and `destroy` calls the function that it replaces.
        unsafe {
            let handlers = phasync_handlers_of(class.as_ptr());
            let ours = destroy as Destructor as usize;
            if let Some(original) = (*handlers).dtor_obj.filter(|original| *original as usize != ours) {
                DESTRUCTORS.with_borrow_mut(|all| all.push((handlers, original)));
                patch::overwrite((&raw mut (*handlers).dtor_obj).cast(), ours);
            }
        }
    }
}

/// Lets `check` refuse each step of an iteration over a PDOStatement or a mysqli_result. For start-up.
pub fn before_iterating(check: Check) {
    extern "C" fn passes(rows: NonNull<zend_object>) -> bool {
        // SAFETY: the iterator, or the code that asks for one, holds the object.
        BEFORE_ITERATING.get().is_none_or(|check| check(unsafe { Object::share(rows) }).is_ok())
    }
    BEFORE_ITERATING.set(Some(check));
    for kind in [PDO_STATEMENT, MYSQLI_RESULT] {
        // SAFETY: the class is of that kind, and nothing has inherited from it yet.
        LOADED.get()[kind].inspect(|class| unsafe { phasync_check_iteration(class.as_ptr(), kind as c_int, passes) });
    }
}

/// pdo_pgsql leaves a freed result in a statement while it waits for the next. For when it waits for
/// ever on the connections that `is_abandoned` picks, so that the result is not freed again.
pub fn forget_pgsql_results(is_abandoned: impl Fn(NonZeroUsize) -> bool) {
    let Some(class) = LOADED.get()[PDO_STATEMENT] else { return };
    let mut handle = 0;
    // SAFETY: the shim gives live objects, their class is checked, and nothing here runs PHP code.
    unsafe {
        while let Some(object) = NonNull::new(phasync_next_object(&mut handle)).map(NonNull::as_ptr) {
            if phasync_is_instance(object, class.as_ptr())
                && NonZeroUsize::new(phasync_connection(object, PDO_STATEMENT as c_int, &mut false).addr())
                    .is_some_and(&is_abandoned)
            {
                phasync_forget_pgsql_result(object);
            }
        }
    }
}
