//! Objects of other extensions that stand for a connection, a socket or a transfer.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;

use ext_php_rs::ffi::{HashTable, zend_class_entry, zend_object, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::raw::{bytes, compiler_globals, find, phasync_is_instance, pointers, slice};
use crate::engine::stream::Stream;
use crate::engine::value::Value;
use crate::engine::{Global, Object, Php};

/// What the headers of PDO tell of one of its objects.
#[repr(C)]
struct Pdo {
    handle: *mut c_void,
    is_persistent: bool,
    driver_name: *const c_char,
    server: *mut c_void,
    /// These two are a statement's.
    driver_data: *mut c_void,
    bound_parameters: *mut HashTable,
}

/// ext-pgsql installs no header. This is the start of its link. Its other objects start with the first field.
#[repr(C)]
struct PgsqlLink {
    connection: *mut c_void,
    hash: *mut zend_string,
    notices: *mut HashTable,
    is_persistent: bool,
}

/// pdo_pgsql installs none either. This is the start of its statement.
#[repr(C)]
struct PgsqlStatement {
    connection: *mut c_void,
    result: *mut c_void,
}

// Those that return a bool say false if the extension was built without the header.
unsafe extern "C" {
    fn phasync_read_pdo(object: *mut zend_object, is_statement: bool, pdo: *mut Pdo) -> bool;
    fn phasync_read_pdo_handle(handle: *mut c_void, pdo: *mut Pdo);
    fn phasync_forget_pdo_transaction(handle: *mut c_void);
    safe fn phasync_pdo_uses_mysqlnd() -> bool;
    safe fn phasync_knows_pdo() -> bool;
    fn phasync_bound_value(parameter: *mut c_void) -> *const Zval;
    fn phasync_read_mysqli(link: *mut zend_object, connection: *mut *mut c_void, has_host: *mut bool) -> bool;
    fn phasync_read_mysqli_statement(statement: *mut zend_object, connection: *mut *mut c_void) -> bool;
    fn phasync_read_mysqli_result(result: *mut zend_object, connection: *mut *mut c_void) -> bool;
    fn phasync_next_object(handle: *mut u32) -> *mut zend_object;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Pdo,
    PdoStatement,
    Mysqli,
    MysqliStatement,
    MysqliResult,
    Pgsql,
    PgsqlLob,
    PgsqlResult,
    Sqlite,
    SqliteStatement,
    SqliteResult,
}

/// In the order of `Kind`.
const CLASSES: [(Kind, &str); 11] = [
    (Kind::Pdo, "pdo"),
    (Kind::PdoStatement, "pdostatement"),
    (Kind::Mysqli, "mysqli"),
    (Kind::MysqliStatement, "mysqli_stmt"),
    (Kind::MysqliResult, "mysqli_result"),
    (Kind::Pgsql, "pgsql\\connection"),
    (Kind::PgsqlLob, "pgsql\\lob"),
    (Kind::PgsqlResult, "pgsql\\result"),
    (Kind::Sqlite, "sqlite3"),
    (Kind::SqliteStatement, "sqlite3stmt"),
    (Kind::SqliteResult, "sqlite3result"),
];

/// True if pdo_mysql uses mysqlnd, and not another client library.
static USES_MYSQLND: LazyLock<bool> = LazyLock::new(|| phasync_pdo_uses_mysqlnd());

type Loaded = [Option<NonNull<zend_class_entry>>; CLASSES.len()];

static LOADED: Global<Cell<Loaded>> = Global::new(Cell::new([None; CLASSES.len()]));

/// For start-up, once every module has declared its classes.
pub fn find_classes(php: &Php) {
    // SAFETY: the table holds pointers to classes.
    LOADED.set(php, CLASSES.map(|(_, name)| unsafe { find(compiler_globals.class_table, name) }));
}

/// False if PDO is loaded, and its header was missing when this was built.
pub fn knows_pdo(php: &Php) -> bool {
    Kind::Pdo.class(php).is_none() || phasync_knows_pdo()
}

impl Kind {
    /// None if its extension is not loaded.
    pub fn class(self, php: &Php) -> Option<NonNull<zend_class_entry>> {
        LOADED.get(php)[self as usize]
    }

    fn of(php: &Php, object: &Object) -> Option<Self> {
        CLASSES.iter().map(|class| class.0).find(|kind| kind.includes(php, object))
    }

    fn includes(self, php: &Php, object: &Object) -> bool {
        // SAFETY: the object is live, and internal classes live as long as the process.
        self.class(php).is_some_and(|class| unsafe { phasync_is_instance(object.as_ptr(), class.as_ptr()) })
    }
}

pub enum Connection {
    /// The object is not connected, or needs no connection.
    None,
    Exclusive(NonZeroUsize),
    /// One that it uses and does not keep alive.
    Borrowed(NonZeroUsize),
    /// One that other code reaches unseen, as pg_pconnect() elsewhere does a persistent one.
    Shared,
}

/// Where the extension's own data for the object starts.
pub fn start_of<T>(object: &Object) -> *mut T {
    // SAFETY: a live object has handlers, which give the offset.
    unsafe { object.as_ptr().byte_sub((*(*object.as_ptr()).handlers).offset as usize).cast() }
}

/// # Safety
/// `object` is a live PDO, or with `is_statement` a PDOStatement.
unsafe fn read_pdo(object: *mut zend_object, is_statement: bool) -> Option<Pdo> {
    // SAFETY: the result is plain data, and the caller vouches for the object.
    unsafe {
        let mut pdo = std::mem::zeroed();
        phasync_read_pdo(object, is_statement, &mut pdo).then_some(pdo)
    }
}

impl Connection {
    /// None unless it is an object of PDO, mysqli, pgsql or SQLite3 that can use a connection.
    pub fn of(php: &Php, object: &Object) -> Option<Self> {
        let kind = Kind::of(php, object)?;
        let (raw, mut connection) = (object.as_ptr(), null_mut());
        // SAFETY: the object is of that kind. Without a header, a connection cannot be told apart from others.
        let is_shared = unsafe {
            match kind {
                Kind::Pdo | Kind::PdoStatement => {
                    read_pdo(raw, kind == Kind::PdoStatement).map(|pdo| connection = pdo.handle).is_none()
                }
                Kind::Mysqli => {
                    // While it connects again, its properties say that they can be read, and point nowhere.
                    let mut has_host = true;
                    !phasync_read_mysqli(raw, &mut connection, &mut has_host) || !has_host
                }
                Kind::MysqliStatement => !phasync_read_mysqli_statement(raw, &mut connection),
                Kind::MysqliResult => !phasync_read_mysqli_result(raw, &mut connection),
                Kind::Pgsql | Kind::PgsqlLob | Kind::PgsqlResult => {
                    let link = start_of::<PgsqlLink>(object);
                    connection = (*link).connection;
                    kind == Kind::Pgsql && (*link).is_persistent
                }
                // A result starts with a pointer to its database, and a statement has one next.
                Kind::Sqlite | Kind::SqliteStatement | Kind::SqliteResult => {
                    let start = start_of::<*mut c_void>(object);
                    connection = if kind == Kind::Sqlite {
                        start.cast()
                    } else {
                        *start.add((kind == Kind::SqliteStatement).into())
                    };
                    false
                }
            }
        };
        Some(match NonZeroUsize::new(connection.expose_provenance()) {
            _ if is_shared => Self::Shared,
            Some(id) if matches!(kind, Kind::PgsqlLob | Kind::PgsqlResult) => Self::Borrowed(id),
            Some(id) => Self::Exclusive(id),
            None => Self::None,
        })
    }
}

/// What a client library knows a connection by. Use it before the next call into PHP, or hold its object.
#[derive(Clone, Copy)]
pub enum Driver {
    Mysql(Handle),
    Postgres(Handle),
    Sqlite(Handle),
}

/// Only this folder makes one.
#[derive(Clone, Copy)]
pub struct Handle(pub(super) NonNull<c_void>);

impl Handle {
    pub fn as_ptr(self) -> *mut c_void {
        self.0.as_ptr()
    }

    pub fn id(self) -> NonZeroUsize {
        self.0.addr()
    }
}

impl Pdo {
    fn driver_name(&self) -> &'static CStr {
        // SAFETY: a driver's name is static.
        if self.driver_name.is_null() { c"" } else { unsafe { CStr::from_ptr(self.driver_name) } }
    }

    fn driver(&self) -> Option<Driver> {
        let server = NonNull::new(self.server)?;
        match self.driver_name().to_bytes() {
            b"pgsql" => Some(Driver::Postgres(Handle(server))),
            b"sqlite" => Some(Driver::Sqlite(Handle(server))),
            b"mysql" if *USES_MYSQLND => {
                // SAFETY: a handle of mysqlnd starts with its connection.
                NonNull::new(unsafe { server.cast::<*mut c_void>().read() }).map(|data| Driver::Mysql(Handle(data)))
            }
            _ => None,
        }
    }
}

fn pdo_of(php: &Php, object: &Object) -> Option<Pdo> {
    let kind = [Kind::Pdo, Kind::PdoStatement].into_iter().find(|kind| kind.includes(php, object))?;
    // SAFETY: the object is of that kind.
    unsafe { read_pdo(object.as_ptr(), kind == Kind::PdoStatement) }
}

/// # Safety
/// `handle` is a live `pdo_dbh_t`.
pub unsafe fn driver_of_handle(handle: NonNull<c_void>) -> Option<Driver> {
    // SAFETY: the result is plain data, and the caller vouches for the handle.
    unsafe {
        let mut pdo: Pdo = std::mem::zeroed();
        phasync_read_pdo_handle(handle.as_ptr(), &mut pdo);
        pdo.driver()
    }
}

pub fn driver_of(php: &Php, object: &Object) -> Option<Driver> {
    if let Some(pdo) = pdo_of(php, object) {
        return pdo.driver();
    }
    let Connection::Exclusive(id) = Connection::of(php, object)? else { return None };
    let connection = NonNull::new(std::ptr::with_exposed_provenance_mut::<c_void>(id.get()))?;
    match Kind::of(php, object)? {
        Kind::Pgsql => Some(Driver::Postgres(Handle(connection))),
        Kind::Mysqli | Kind::MysqliStatement | Kind::MysqliResult => Some(Driver::Mysql(Handle(connection))),
        // SAFETY: an SQLite3 starts with whether it is open, and then its database. It is zeroed when it is made.
        _ => unsafe {
            let is_open = connection.cast::<u8>().read() != 0;
            let database = NonNull::new(connection.cast::<*mut c_void>().add(1).read()).filter(|_| is_open);
            database.map(|database| Driver::Sqlite(Handle(database)))
        },
    }
}

/// Tells PDO, if the object is its, that the transaction has ended.
pub fn forget_transaction(php: &Php, object: &Object) {
    if let Some(pdo) = pdo_of(php, object).filter(|pdo| !pdo.handle.is_null()) {
        // SAFETY: the object holds the handle.
        unsafe { phasync_forget_pdo_transaction(pdo.handle) };
    }
}

pub fn is_pgsql(php: &Php, object: &Object) -> bool {
    Kind::Pgsql.includes(php, object)
}

/// Where a PgSql\Connection keeps its connection, if that is open and ends with it.
pub fn own_pgsql(php: &Php, link: &Object) -> Option<*mut *mut c_void> {
    let is_own = Kind::Pgsql.includes(php, link) && matches!(Connection::of(php, link)?, Connection::Exclusive(_));
    is_own.then(|| start_of(link))
}

/// Returns true if the object is of SQLite, or of a persistent connection of PDO.
pub fn is_sqlite_or_persistent(php: &Php, object: &Object) -> bool {
    matches!(Kind::of(php, object), Some(Kind::Sqlite | Kind::SqliteStatement | Kind::SqliteResult))
        || pdo_of(php, object).is_some_and(|pdo| pdo.is_persistent || pdo.driver_name() == c"sqlite")
}

/// The control connection of an FTP\Connection that is open.
pub fn ftp_descriptor(object: &Object) -> Option<RawFd> {
    // SAFETY: a live object has a class with a name. This one starts with a pointer to what starts with the descriptor.
    unsafe {
        (bytes((*object.class()).name) == b"FTP\\Connection")
            .then(|| start_of::<*const c_int>(object).read().as_ref().copied())?
    }
}

/// The connection of PDO that `stream` talks on, if it is a large object of PostgreSQL.
#[inline]
pub fn of_large_object(stream: Stream) -> Option<NonZeroUsize> {
    if !stream.has_label(c"pdo_pgsql lob stream") {
        return None;
    }
    // SAFETY: the data of such a stream starts with its PDO.
    let pdo = unsafe { read_pdo((*stream.data().abstract_.cast::<Zval>()).value.obj, false) }?;
    NonZeroUsize::new(pdo.handle.addr())
}

/// What is bound to a PDOStatement and within reach of other code: variables and streams.
pub fn bound_values(php: &Php, statement: &Object) -> Vec<Value> {
    // SAFETY: the object is a PDOStatement, and its table holds pointers to parameters.
    unsafe {
        let pdo = Kind::PdoStatement.includes(php, statement).then(|| read_pdo(statement.as_ptr(), true)).flatten();
        let Some(table) = pdo.map(|pdo| pdo.bound_parameters).filter(|table| !table.is_null()) else {
            return Vec::new();
        };
        let values = pointers::<c_void>(table).into_iter().map(|parameter| &*phasync_bound_value(parameter.as_ptr()));
        values.filter(|value| value.is_reference() || value.is_resource()).map(Value::copy).collect()
    }
}

/// The streams that a handle of curl, or the handles of a multi handle, read or write.
pub fn curl_files(php: &Php, handle: &Object) -> Vec<Value> {
    // SAFETY: a live object has a class with a name.
    let is = |object: &Object, class: &[u8]| unsafe { bytes((*object.class()).name) } == class;
    let (mut children, mut count) = (null_mut(), 0);
    // SAFETY: every object has this handler. Its result holds until its next call, by when all is copied.
    let children = unsafe {
        if let Some(list) = (*(*handle.as_ptr()).handlers).get_gc {
            list(handle.as_ptr(), &mut children, &mut count);
        }
        slice::<Zval>(children, count as usize)
    };
    if is(handle, b"CurlMultiHandle") {
        let members: Vec<Object> =
            children.iter().filter_map(Object::of).filter(|one| is(one, b"CurlHandle")).collect();
        return members.iter().flat_map(|member| curl_files(php, member)).collect();
    }
    children
        .iter()
        .filter(|child| Stream::of(php, child).is_some_and(Stream::is_cast_to_file))
        .map(Value::copy)
        .collect()
}

/// pdo_pgsql leaves a freed result in a statement while it waits for the next. For when it waits for
/// ever on the connections that `is_abandoned` picks, so that the result is not freed again.
pub fn forget_pgsql_results(php: &Php, is_abandoned: impl Fn(NonZeroUsize) -> bool) {
    let Some(class) = Kind::PdoStatement.class(php) else { return };
    let mut handle = 0;
    // SAFETY: the shim gives live objects, their class and driver are checked, and nothing here runs PHP code.
    unsafe {
        while let Some(object) = NonNull::new(phasync_next_object(&mut handle)).map(NonNull::as_ptr) {
            if phasync_is_instance(object, class.as_ptr())
                && let Some(pdo) = read_pdo(object, true)
                && NonZeroUsize::new(pdo.handle.addr()).is_some_and(&is_abandoned)
                && !pdo.driver_data.is_null()
                && pdo.driver_name() == c"pgsql"
            {
                (*pdo.driver_data.cast::<PgsqlStatement>()).result = null_mut();
            }
        }
    }
}
