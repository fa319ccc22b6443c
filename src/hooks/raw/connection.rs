//! Objects of other extensions that stand for a connection, a socket or a transfer.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;

use ext_php_rs::ffi::{HashTable, IS_OBJ_FREE_CALLED, zend_class_entry, zend_module_entry, zend_object, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::raw::{c_text, compiler_globals, find, module_registry, phasync_is_instance, pointers, slice};
use crate::engine::stream::Stream;
use crate::engine::value::Value;
use crate::engine::{Global, Object, Php, census};

/// What the headers of PDO tell of one of its objects.
#[repr(C)]
pub(super) struct Pdo {
    handle: *mut c_void,
    is_persistent: bool,
    /// How many hold the handle: its objects, and the list of persistent connections.
    pub references: *mut u32,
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
    safe fn phasync_knows_pdo() -> bool;
    fn phasync_bound_value(parameter: *mut c_void) -> *const Zval;
    fn phasync_read_mysqli(link: *mut zend_object, connection: *mut *mut c_void, has_host: *mut bool) -> bool;
    fn phasync_read_mysqli_statement(statement: *mut zend_object, connection: *mut *mut c_void) -> bool;
    fn phasync_read_mysqli_result(result: *mut zend_object, connection: *mut *mut c_void) -> bool;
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
// SAFETY: the table holds pointers to modules. What one needs is null, or a list that ends with a null name.
static USES_MYSQLND: LazyLock<bool> = LazyLock::new(|| unsafe {
    let module = find::<zend_module_entry>(&raw const module_registry, "pdo_mysql");
    let Some(needed) = module.map(|module| module.as_ref().deps).filter(|needed| !needed.is_null()) else {
        return false;
    };
    let names = (0..).map(|index| c_text((*needed.add(index)).name));
    names.take_while(|name| !name.is_empty()).any(|name| name == b"mysqlnd")
});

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

/// What a client library knows a connection by. It borrows `Php`, since any call into PHP may close the connection.
#[derive(Clone, Copy)]
pub enum Driver<'a> {
    Mysql(Handle<'a>),
    Postgres(Handle<'a>),
    Sqlite(Handle<'a>),
}

/// Only this file makes one.
#[derive(Clone, Copy)]
pub struct Handle<'a>(NonNull<c_void>, PhantomData<&'a Php>);

impl Handle<'_> {
    fn new(connection: *mut c_void) -> Option<Self> {
        Some(Self(NonNull::new(connection)?, PhantomData))
    }

    pub fn pointer(self) -> NonNull<c_void> {
        self.0
    }

    pub fn as_ptr(self) -> *mut c_void {
        self.0.as_ptr()
    }

    pub fn id(self) -> NonZeroUsize {
        self.0.addr()
    }
}

impl Pdo {
    /// None if the header was missing.
    ///
    /// # Safety
    /// `handle` is a live `pdo_dbh_t`.
    pub unsafe fn of_handle(handle: *mut c_void) -> Option<Self> {
        // SAFETY: the result is plain data, and the caller vouches for the handle.
        unsafe {
            let mut pdo: Self = std::mem::zeroed();
            phasync_read_pdo_handle(handle, &mut pdo);
            (!pdo.handle.is_null()).then_some(pdo)
        }
    }

    fn driver_name(&self) -> &'static [u8] {
        // SAFETY: a driver's name is static.
        unsafe { c_text(self.driver_name) }
    }

    /// # Safety
    /// The handle stays as it is for `'a`.
    pub unsafe fn driver<'a>(&self) -> Option<Driver<'a>> {
        let server = Handle::new(self.server)?;
        match self.driver_name() {
            b"pgsql" => Some(Driver::Postgres(server)),
            b"sqlite" => Some(Driver::Sqlite(server)),
            // SAFETY: a handle of mysqlnd starts with its connection.
            b"mysql" if *USES_MYSQLND => Handle::new(unsafe { server.0.cast().read() }).map(Driver::Mysql),
            _ => None,
        }
    }
}

fn pdo_of(php: &Php, object: &Object) -> Option<Pdo> {
    let kind = [Kind::Pdo, Kind::PdoStatement].into_iter().find(|kind| kind.includes(php, object))?;
    // SAFETY: the object is of that kind.
    unsafe { read_pdo(object.as_ptr(), kind == Kind::PdoStatement) }
}

pub fn driver_of<'a>(php: &'a Php, object: &'a Object) -> Option<Driver<'a>> {
    if let Some(pdo) = pdo_of(php, object) {
        // SAFETY: the object holds the handle.
        return unsafe { pdo.driver() };
    }
    let Connection::Exclusive(id) = Connection::of(php, object)? else { return None };
    let connection = std::ptr::with_exposed_provenance_mut::<c_void>(id.get());
    match Kind::of(php, object)? {
        Kind::Pgsql => Handle::new(connection).map(Driver::Postgres),
        Kind::Mysqli | Kind::MysqliStatement | Kind::MysqliResult => Handle::new(connection).map(Driver::Mysql),
        // SAFETY: an SQLite3 starts with whether it is open, and then its database. It is zeroed when it is made.
        _ => unsafe {
            let is_open = connection.cast::<u8>().read() != 0;
            Handle::new(connection.cast::<*mut c_void>().add(1).read()).filter(|_| is_open).map(Driver::Sqlite)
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
        || pdo_of(php, object).is_some_and(|pdo| pdo.is_persistent || pdo.driver_name() == b"sqlite")
}

/// The control connection of an FTP\Connection that is open.
pub fn ftp_descriptor(object: &Object) -> Option<RawFd> {
    // SAFETY: it starts with null, or a pointer to what starts with the descriptor.
    unsafe { object.data_if_of_class::<*const c_int>(b"FTP\\Connection")?.read().as_ref().copied() }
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
    let is = |object: &Object, class: &[u8]| object.data_if_of_class::<()>(class).is_some();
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
    // SAFETY: the objects are live, their class and driver are checked, and nothing here runs PHP code.
    unsafe {
        for object in (1..census::top(php)).filter_map(census::object) {
            if (*object).gc.u.type_info & IS_OBJ_FREE_CALLED == 0
                && phasync_is_instance(object, class.as_ptr())
                && let Some(pdo) = read_pdo(object, true)
                && NonZeroUsize::new(pdo.handle.addr()).is_some_and(&is_abandoned)
                && !pdo.driver_data.is_null()
                && pdo.driver_name() == b"pgsql"
            {
                (*pdo.driver_data.cast::<PgsqlStatement>()).result = null_mut();
            }
        }
    }
}
