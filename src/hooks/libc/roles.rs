//! The PHP functions under which a blocking call may park, and what each of them uses meanwhile.
//!
//! A function that is not here always blocks: nothing is known of the state that it keeps.

use crate::engine::wrap::{self, Function};
use crate::engine::{Call, Php};

/// Two uses of one resource conflict if they have a bit in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access(u8);

impl Access {
    pub const SHARED: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const WHOLE: Self = Self(3);

    pub fn reads(self) -> bool {
        self.0 & Self::READ.0 != 0
    }

    pub fn writes(self) -> bool {
        self.0 & Self::WRITE.0 != 0
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Uses nothing that another coroutine could pull from under it.
    Free,
    /// As `Free`, and waits on streams or Sockets that it is given.
    Awaits,
    /// Opens a stream, which only it can reach, with a context, which others can.
    Opens,
    /// Opens a stream for itself, in the middle of other work. It parks only on the network.
    Fetches,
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
    /// As `Database`, with the default link if it is given none.
    Pgsql,
    Connects,
    /// Uses the connection that is its first argument, and any stream that is its second.
    Ftp,
    /// Uses the connection that is its first argument, or each in that array.
    Ldap,
    /// Uses PHP's session.
    Session,
    /// Uses its object, if that is a SoapClient.
    Soap,
    /// Computes, on the images or the zlib context among its first two arguments, or on its archive.
    Computes,
    /// Uses a library that keeps its state in globals, and so has one call at a time.
    Serial(Library),
    /// Uses or makes handles that point to each other in ways that cannot be seen, and so cannot be claimed.
    Handles,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Library {
    Imap,
    Snmp,
    Readline,
}

/// A role's tag is its place here, plus one. An alias is a function of its own.
const ROLES: [(Role, &str); 33] = [
    (
        Role::Fetches,
        "domdocument::load domdocument::loadHTMLFile simplexmlelement::__construct xmlreader::open \
         xmlreader::fromUri dom\\xmldocument::createFromFile dom\\htmldocument::createFromFile",
    ),
    (
        Role::Free,
        "sleep usleep time_nanosleep time_sleep_until gethostbyname gethostbynamel gethostbyaddr \
         dns_check_record checkdnsrr system passthru shell_exec popen proc_close \
         socket_addrinfo_lookup socket_addrinfo_connect pcntl_waitid mail mb_send_mail sem_acquire msg_send msg_receive \
         pcntl_sigwaitinfo pcntl_sigtimedwait dba_open dba_popen",
    ),
    (Role::Awaits, "stream_select socket_select socket_accept"),
    (
        Role::Opens,
        "fopen file file_get_contents readfile copy get_headers get_meta_tags md5_file sha1_file hash_file \
         fsockopen pfsockopen stream_socket_client stream_socket_server",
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
    (Role::Redis, "redis:: redisarray:: rediscluster:: redissentinel::"),
    (
        Role::Connects,
        "pg_connect pg_pconnect mysqli_connect phasync\\ext\\stop_query phasync\\ext\\finish_query \
         phasync\\ext\\maintain_connections",
    ),
    (Role::Session, "session_* sessionhandler::"),
    (Role::Soap, "soapclient:: soapserver::__construct"),
    (
        Role::Computes,
        "password_hash password_verify crypt hash_pbkdf2 openssl_pbkdf2 openssl_pkey_new openssl_csr_new \
         sodium_crypto_pwhash* gzcompress gzdeflate gzencode zlib_encode deflate_add bzcompress imagecreatefromstring \
         ziparchive::",
    ),
    (Role::Serial(Library::Imap), "imap_*"),
    (Role::Serial(Library::Snmp), "snmp* snmp::"),
    (Role::Serial(Library::Readline), "readline*"),
    (Role::Handles, "odbc_* oci_connect oci_pconnect"),
    (Role::Ftp, "ftp_*"),
    (Role::Ldap, "ldap_*"),
    (
        Role::Curl,
        "curl_exec curl_setopt curl_setopt_array curl_reset curl_pause curl_upkeep curl_copy_handle curl_close \
         curl_multi_add_handle curl_multi_remove_handle curl_multi_exec curl_multi_setopt curl_multi_close",
    ),
    (
        Role::Database,
        "pdo:: pdostatement:: mysqli:: mysqli_stmt:: mysqli_result:: mysqli_* sqlite3:: sqlite3stmt:: sqlite3result::",
    ),
];

/// The functions of pgsql that work on a result, or on nothing.
const PGSQL_OFFLINE: [&str; 10] = [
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
];
/// The functions among those that ask the server all the same.
const PGSQL_ONLINE: [&[u8]; 3] = [b"pg_field_type", b"pg_fieldtype", b"pg_field_table"];
/// The bundled modules whose functions keep nothing in a global while they open or read a stream of their own.
const FETCHING_MODULES: &str = "standard hash zlib bz2 exif fileinfo gd SimpleXML tidy xmlwriter";
/// All but these, which run the engine's scanners.
const SCANNERS: [&[u8]; 4] = [b"highlight_file", b"show_source", b"php_strip_whitespace", b"parse_ini_file"];
const FETCHES_TAG: u32 = 1;
/// The tag of a function that is wrapped for another purpose.
pub const NO_TAG: u32 = 0;
pub const DATABASE_TAG: u32 = ROLES.len() as u32;
const PGSQL_TAG: u32 = DATABASE_TAG + 1;
const _: () = assert!(matches!(ROLES[FETCHES_TAG as usize - 1].0, Role::Fetches));
const _: () = assert!(matches!(ROLES[DATABASE_TAG as usize - 1].0, Role::Database));

impl Role {
    #[inline]
    pub fn of_tag(tag: u32) -> Option<Self> {
        if tag == PGSQL_TAG {
            Some(Self::Pgsql)
        } else {
            ROLES.get((tag as usize).checked_sub(1)?).map(|entry| entry.0)
        }
    }

    pub fn is_database(self) -> bool {
        matches!(
            self,
            Self::Database
                | Self::Pgsql
                | Self::Redis
                | Self::Connects
                | Self::MysqliPoll
                | Self::Ldap
                | Self::Handles
                | Self::Serial(Library::Imap | Library::Snmp)
        )
    }

    /// Returns true if the function's C code is not under way while its call is parked.
    pub fn waits_between_two_runs(self) -> bool {
        matches!(self, Self::CurlSelect | Self::MysqliPoll)
    }

    /// Returns true if what the function uses has insides that cannot be held, or checked after a wait, as a stream's can.
    pub fn keeps_unknown_state(self) -> bool {
        matches!(
            self,
            Self::Database
                | Self::Pgsql
                | Self::Redis
                | Self::Curl
                | Self::Hashes
                | Self::Ftp
                | Self::Ldap
                | Self::Handles
                | Self::Serial(_)
        )
    }

    /// Returns true if the function waits on a stream or Socket of the program's, and not for the end of an exchange
    /// that it began.
    pub fn waits_on_own_stream(self) -> bool {
        use Role::*;
        matches!(self, Awaits | Socket(_) | Stream(_) | ReadsSecond | Hashes | Copies | TestsEnd | FileObject)
    }
}

#[inline]
pub fn role_of(php: &Php, call: Call) -> Option<Role> {
    Role::of_tag(wrap::tag_of(php, call)?)
}

/// Shows `visit` each of them that this PHP has, with the tag to wrap it under.
pub fn each_listed(php: &Php, visit: impl Fn(Function, u32)) {
    let starting_with = |prefix: &'static str| {
        Function::all(php).into_iter().filter(move |function| function.name().starts_with(prefix.as_bytes()))
    };
    for (tag, (_, names)) in (1..).zip(ROLES) {
        for name in names.split_whitespace() {
            let functions: Vec<Function> = match (name.split_once("::"), name.strip_suffix('*')) {
                (Some((class, method)), _) => Function::methods_of(php, class)
                    .into_iter()
                    .filter(|function| method.is_empty() || function.name() == method.as_bytes())
                    .collect(),
                (_, Some(prefix)) => starting_with(prefix).collect(),
                _ => Function::named(php, name).into_iter().collect(),
            };

            for function in functions {
                visit(function, tag);
            }
        }
    }
    let computes = (1..).zip(ROLES).find(|(_, entry)| entry.0 == Role::Computes).map_or(NO_TAG, |found| found.0);
    for function in starting_with("image").filter(takes_image) {
        visit(function, computes);
    }
    for function in starting_with("pg_") {
        let is_offline = PGSQL_OFFLINE.iter().any(|prefix| function.name().starts_with(prefix.as_bytes()));
        if function.name().starts_with(b"pg_escape_") {
            // These need the connection's encoding, and nothing that a parked query is using.
            visit(function, NO_TAG);
        } else if !is_offline || PGSQL_ONLINE.contains(&function.name()) {
            visit(function, PGSQL_TAG);
        }
    }
}

/// As `each_listed`, for the functions that no list names.
pub fn each_fetching(php: &Php, visit: impl Fn(Function, u32)) {
    for function in Function::all(php).into_iter().filter(may_fetch) {
        visit(function, FETCHES_TAG);
    }
}

/// Each must keep off an image that a thread is working on.
fn takes_image(function: &Function) -> bool {
    matches!(function.module_and_parameters(), (b"gd", names) if matches!(names[..], [b"image" | b"image1" | b"dst_image", ..]))
}

/// Returns true if the function takes the name of a file, and so a URL.
fn may_fetch(function: &Function) -> bool {
    let (module, parameters) = function.module_and_parameters();
    let takes_name = parameters.contains(&&b"filename"[..])
        || matches!(parameters[..], [b"file" | b"uri" | b"directory" | b"from", ..]);
    takes_name
        && FETCHING_MODULES.split(' ').any(|name| name.as_bytes() == module)
        && !SCANNERS.contains(&function.name())
}
