//! Which streams, handles and connections a call uses, and how.

use std::num::NonZeroUsize;

use super::persistent;
use crate::hooks::libc::roles::{Access, Role};
use crate::zend::connection::{self, Connection};
use crate::zend::stream::Stream;
use crate::zend::{self, Call, Php};

pub type Id = NonZeroUsize;

/// Stands for all connections of pgsql together, since any of them may be the default one.
pub const ANY_PGSQL: Id = Id::MIN;

#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Stream(Stream<'a>),
    Other(Id),
    /// Something that cannot be claimed, so the call must not park.
    Unclaimable,
}

pub fn connection_of(php: &Php, call: Call) -> Option<Connection> {
    let of_argument = || Connection::of(php, &call.object(1)?);
    match call.this().map(|this| Connection::of(php, &this)) {
        // The constructor of a mysqli_stmt or a mysqli_result is given its link.
        Some(Some(Connection::None)) => of_argument().or(Some(Connection::None)),
        Some(connection) => connection,
        None => of_argument(),
    }
}

/// A persistent connection is listed before it is made, so that another call would pick it up half made.
fn opens_persistent(call: Call) -> bool {
    const STREAM_CLIENT_PERSISTENT: i64 = 1;
    call.frame().name() == b"stream_socket_client" && call.as_int(5) & STREAM_CLIENT_PERSISTENT != 0
}

/// PDO asks the server whether a persistent connection is alive before it gives that to the object.
fn picks_up_shared(php: &Php, call: Call) -> bool {
    zend::persistent::asked_for(call).is_some() && !persistent::is_reserved(php, call)
}

/// Shows `visit` what `call` uses.
pub fn each_use<'a>(php: &'a Php, call: Call<'a>, role: Role, mut visit: impl FnMut(Resource<'a>, Access)) {
    let mut stream = |number, access: Access| {
        if let Some(stream) = call.stream(php, number) {
            // Reading and writing a file share one position and one buffer.
            let whole = access != Access::SHARED && stream.is_stdio() && stream.is_seekable();
            visit(Resource::Stream(stream), if whole { Access::WHOLE } else { access });
            if let Some(connection) = connection::of_large_object(stream) {
                visit(Resource::Other(connection), Access::WHOLE);
                visit(Resource::Unclaimable, Access::SHARED);
            }
        }
    };
    match role {
        Role::Opens if opens_persistent(call) => visit(Resource::Unclaimable, Access::SHARED),
        Role::Free
        | Role::Awaits
        | Role::Opens
        | Role::Fetches
        | Role::Fills
        | Role::Connects
        | Role::CurlSelect
        | Role::MysqliPoll => {}
        Role::Socket(access) => {
            call.object(1).into_iter().for_each(|socket| visit(Resource::Other(socket.id()), access))
        }
        Role::Stream(access) => stream(1, access),
        Role::Closes | Role::TestsEnd => stream(1, Access::SHARED),
        Role::RemovesFilter => {
            call.filtered_stream(php, 1).into_iter().for_each(|stream| visit(Resource::Stream(stream), Access::WHOLE));
            // A filter does not keep its stream alive.
            visit(Resource::Unclaimable, Access::SHARED);
        }
        Role::Session => visit(Resource::Other(zend::sapi::session_id(php)), Access::WHOLE),
        Role::ReadsSecond => stream(2, Access::READ),
        Role::Hashes => {
            stream(2, Access::READ);
            call.object(1).into_iter().for_each(|context| visit(Resource::Other(context.id()), Access::WHOLE));
        }
        Role::Ftp | Role::Ldap => {
            stream(2, Access::WHOLE);
            let mut connections: Vec<_> = call.array(1).map_or_else(Vec::new, |all| all.objects().collect());
            connections.extend(call.object(1));
            connections.iter().for_each(|connection| visit(Resource::Other(connection.id()), Access::WHOLE));
            // SASL has locks of its own.
            if call.frame().name() == b"ldap_sasl_bind" {
                visit(Resource::Unclaimable, Access::SHARED);
            }
        }
        Role::Copies => {
            stream(1, Access::READ);
            stream(2, Access::WRITE);
        }
        Role::FileObject | Role::Redis => {
            call.this().into_iter().for_each(|this| visit(Resource::Other(this.id()), Access::WHOLE))
        }
        Role::Curl => (1..=2)
            .filter_map(|number| call.object(number))
            .for_each(|handle| visit(Resource::Other(handle.id()), Access::WHOLE)),
        Role::Database if picks_up_shared(php, call) => visit(Resource::Unclaimable, Access::SHARED),
        Role::Database | Role::Pgsql => {
            let connection = connection_of(php, call);
            if role == Role::Pgsql {
                visit(Resource::Other(ANY_PGSQL), if connection.is_some() { Access::SHARED } else { Access::WHOLE });
            }
            match connection {
                Some(Connection::Exclusive(id)) => visit(Resource::Other(id), Access::WHOLE),
                // mysqli::__construct() has no connection yet.
                Some(Connection::None) => {
                    call.this().into_iter().for_each(|this| visit(Resource::Other(this.id()), Access::WHOLE))
                }
                Some(Connection::Borrowed(id)) => {
                    visit(Resource::Other(id), Access::WHOLE);
                    visit(Resource::Unclaimable, Access::SHARED);
                }
                // PDO::connect() has no object yet.
                None if call.frame().name() == b"connect" => {}
                Some(Connection::Shared) | None => visit(Resource::Unclaimable, Access::SHARED),
            }
        }
    }
}

/// Odd, unlike an address. A forked child can free a connection whose claim remains, and get a stream at its address.
#[inline]
pub fn id_of(stream: Stream) -> Id {
    stream.id() | 1
}

impl Resource<'_> {
    #[inline]
    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Stream(stream) => Some(id_of(*stream)),
            Self::Other(id) => Some(*id),
            Self::Unclaimable => None,
        }
    }
}
