//! The PHP functions under which a blocking call may park, and what each of them uses meanwhile.
//!
//! A function that is not here always blocks: nothing is known of the state that it keeps.

use super::uses::Access;
use super::{MANAGED, outside, select, wait};
use super::{claims, spared};
use crate::zend::Call;
use crate::zend::stream::{self, Stream};
use crate::zend::wrap::{self, Function, Wrapped};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Uses nothing that another coroutine could pull from under it.
    Free,
    /// Opens a stream, which only it can reach, with a context, which others can.
    Opens,
    /// Keeps a pointer into an argument that is passed by reference, as exec() does.
    Fills,
    /// Uses the Socket that is its first argument.
    Socket(Access),
    /// Uses the stream that is its first argument.
    Stream(Access),
    /// Reads the stream that is its second argument.
    ReadsSecond,
    /// As `ReadsSecond`, into the hash context that is its first argument.
    Hashes,
    /// Reads its first argument and writes its second.
    Copies,
    Closes,
    RemovesFilter,
    TestsEnd,
    /// A method that uses its object.
    FileObject,
    Redis,
    /// Uses the handles among its first two arguments.
    Curl,
    CurlSelect,
    MysqliPoll,
    /// Uses the connection behind its object or first argument.
    Database,
    /// As `Database`, with the default connection if it is given none.
    Pgsql,
    Connects,
}

/// A role's tag is its place here, plus one. 0 is for functions that other parts wrap. An alias is a function of its own.
const ROLES: [(Role, &str); 22] = [
    (
        Role::Free,
        "sleep usleep time_nanosleep time_sleep_until gethostbyname gethostbynamel gethostbyaddr \
         dns_check_record checkdnsrr system passthru shell_exec popen proc_close \
         socket_accept socket_addrinfo_lookup socket_addrinfo_connect",
    ),
    (
        Role::Opens,
        "fopen file file_get_contents readfile copy get_headers get_meta_tags md5_file sha1_file hash_file \
         fsockopen stream_socket_client stream_socket_server",
    ),
    (Role::Fills, "exec pcntl_wait pcntl_waitpid dns_get_record dns_get_mx getmxrr"),
    (Role::Socket(Access::READ), "socket_read socket_recv socket_recvfrom socket_recvmsg"),
    (Role::Socket(Access::WRITE), "socket_connect socket_write socket_send socket_sendto socket_sendmsg"),
    (Role::CurlSelect, "curl_multi_select"),
    (Role::MysqliPoll, "mysqli_poll mysqli::poll"),
    (
        Role::Stream(Access::READ),
        "fread fgets fgetc fgetcsv fscanf fpassthru stream_get_contents stream_get_line stream_socket_recvfrom \
         gzread gzgets gzgetc gzpassthru bzread",
    ),
    (
        Role::Stream(Access::WRITE),
        "fwrite fputs fprintf vfprintf fputcsv fflush stream_socket_sendto gzwrite gzputs bzwrite bzflush",
    ),
    (Role::Stream(Access::SHARED), "stream_socket_accept flock fsync fdatasync"),
    (
        Role::Stream(Access::WHOLE),
        "fseek rewind ftruncate stream_socket_enable_crypto stream_filter_append stream_filter_prepend \
         stream_set_chunk_size gzseek gzrewind",
    ),
    (Role::ReadsSecond, "file_put_contents"),
    (Role::Hashes, "hash_update_stream hash_final"),
    (Role::Copies, "stream_copy_to_stream"),
    (Role::Closes, "fclose pclose gzclose bzclose"),
    (Role::RemovesFilter, "stream_filter_remove"),
    (Role::TestsEnd, "feof gzeof"),
    (Role::FileObject, "splfileobject::"),
    (Role::Redis, "redis:: rediscluster:: redissentinel::"),
    (Role::Connects, "pg_connect mysqli_connect"),
    (
        Role::Curl,
        "curl_exec curl_setopt curl_setopt_array curl_reset curl_pause curl_upkeep curl_copy_handle curl_close \
         curl_multi_add_handle curl_multi_remove_handle curl_multi_exec curl_multi_setopt curl_multi_close",
    ),
    (Role::Database, "pdo:: pdostatement:: mysqli:: mysqli_stmt:: mysqli_result:: mysqli_*"),
];

/// The functions of pgsql that work on a result, or on nothing.
const PGSQL_OFFLINE: [&str; 12] = [
    "pg_fetch_",
    "pg_field",
    "pg_num",
    "pg_result",
    "pg_free",
    "pg_affected_rows",
    "pg_cmdtuples",
    "pg_last_oid",
    "pg_getlastoid",
    "pg_unescape_bytea",
    "pg_escape_",
    "pg_pconnect",
];
/// Those among them that ask the server all the same.
const PGSQL_ONLINE: [&[u8]; 3] = [b"pg_field_type", b"pg_fieldtype", b"pg_field_table"];
const DATABASE_TAG: u32 = ROLES.len() as u32;
const PGSQL_TAG: u32 = DATABASE_TAG + 1;

fn role_for(tag: u32) -> Option<Role> {
    if tag == PGSQL_TAG { Some(Role::Pgsql) } else { ROLES.get((tag as usize).checked_sub(1)?).map(|entry| entry.0) }
}

pub fn role_of(call: Call) -> Option<Role> {
    role_for(wrap::tag_of(call)?)
}

fn starting_with(prefix: &str) -> Vec<Function> {
    Function::all().into_iter().filter(|function| function.name().starts_with(prefix.as_bytes())).collect()
}

pub fn wrap_all() {
    const FREE_TAG: u32 = 1;
    Function::named("stream_select").inspect(|function| function.wrap(select::streams, FREE_TAG));
    Function::named("socket_select").inspect(|function| function.wrap(select::sockets, FREE_TAG));
    Function::named("get_resources").inspect(|function| function.wrap(list_resources, 0));
    for (tag, (_, names)) in (1..).zip(ROLES) {
        for name in names.split_whitespace() {
            let functions = match (name.split_once("::"), name.strip_suffix('*')) {
                (Some((class, method)), _) => Function::methods_of(class)
                    .into_iter()
                    .filter(|function| method.is_empty() || function.name() == method.as_bytes())
                    .collect(),
                (_, Some(prefix)) => starting_with(prefix),
                _ => Function::named(name).into_iter().collect(),
            };
            functions.into_iter().for_each(|function| function.wrap(around, tag));
        }
    }
    for function in starting_with("pg_") {
        let is_offline = PGSQL_OFFLINE.iter().any(|prefix| function.name().starts_with(prefix.as_bytes()));
        if !is_offline || PGSQL_ONLINE.contains(&function.name()) {
            function.wrap(around, PGSQL_TAG);
        }
    }
}

pub fn wrap_driver_method(method: Function) {
    method.wrap(around, DATABASE_TAG);
}

/// The stream of a parked file_get_contents() is in PHP's list too, and must not be closed under it.
fn list_resources(mut wrapped: Wrapped) {
    wrapped.proceed();
    if claims::any() {
        stream::remove_private(wrapped.result());
    }
}

/// Runs for every call of a listed function, so it does little unless something is parked.
fn around(mut wrapped: Wrapped) {
    let any_parked = claims::any();
    let Some(role) = role_for(wrapped.tag).filter(|_| any_parked || MANAGED.get()) else { return wrapped.proceed() };
    let call = wrapped.call;
    let may_be_claimed = |stream: Stream| stream.may_be_held() || stream.connection().is_some();
    let is_clear = || matches!(role, Role::Stream(_) | Role::TestsEnd) && !call.stream(1).is_some_and(may_be_claimed);
    if any_parked && !is_clear() && !make_way(&mut wrapped, role) {
        return;
    }
    match role {
        Role::CurlSelect | Role::MysqliPoll => outside::run(&wrapped),
        Role::Opens | Role::ReadsSecond => {
            let _pinned = call.context_options();
            wrapped.proceed();
        }
        _ => wrapped.proceed(),
    }
    // In this order, so that closing the pipe of an aborted call does not wait for its process.
    spared::call_ended(call, role);
    wait::call_ended(call);
}

/// Settles the call with those that are parked. False if that has given it its result or an exception.
#[inline(never)]
fn make_way(wrapped: &mut Wrapped, role: Role) -> bool {
    let call = wrapped.call;
    match role {
        Role::Closes if claims::close_in_use(call) => match call.frame().name() {
            // The exit status is not known yet.
            b"pclose" => wrapped.result().set_long(-1),
            _ => wrapped.result().set_bool(true),
        },
        // Asking the peer would take TLS data from under the reader.
        Role::TestsEnd if claims::is_being_read(call) => {
            wrapped.result().set_bool(call.stream(1).is_none_or(Stream::is_at_end))
        }
        // At the end of the script PHP runs destructors before it unwinds the parked Fibers.
        Role::Redis if call.frame().name() == b"__destruct" && claims::is_claimed(call) => {}
        Role::Curl => return claims::admit(call, role).map(|()| outside::note_change(call)).is_ok(),
        _ => return claims::admit(call, role).is_ok(),
    }
    false
}
