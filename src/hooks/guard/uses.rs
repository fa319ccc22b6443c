//! Which streams, handles and connections a call uses, and how.

use std::num::NonZeroUsize;

use super::{default_link, page_fibers, persistent};
use crate::engine::stream::Stream;
use crate::engine::{self, Call, Object, Php};
use crate::hooks::libc::roles::{Access, Role};
use crate::hooks::raw;
use crate::hooks::raw::connection::{self, Connection};

pub type Id = NonZeroUsize;

#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Stream(Stream<'a>),
    Other(Id),
    /// Something that cannot be claimed, so the call must not park.
    Unclaimable,
}

pub fn connection_of(php: &Php, call: Call) -> Option<Connection> {
    let of_argument = || Connection::of(php, &call.object(1).or_else(|| default_link::of(php, call))?);
    match call.this().map(|this| Connection::of(php, &this)) {
        // The constructor of a mysqli_stmt or a mysqli_result is given its link.
        Some(Some(Connection::None)) => of_argument().or(Some(Connection::None)),
        Some(connection) => connection,
        None => of_argument(),
    }
}

/// The object of a driver whose connection the call uses.
pub fn database_of(php: &Php, call: Call) -> Option<Object> {
    let given = [call.this(), call.object(1), default_link::of(php, call)];
    given.into_iter().flatten().find(|object| connection::driver_of(php, object).is_some())
}

/// A persistent connection is listed before it is made or checked, so that another call would pick it up half way.
fn picks_up_shared(php: &Php, call: Call) -> bool {
    (raw::persistent::opens_stream(call) || raw::persistent::asked_for(call).is_some())
        && !persistent::is_reserved(php, call)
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
        Role::Opens if picks_up_shared(php, call) => visit(Resource::Unclaimable, Access::SHARED),
        Role::Free
        | Role::Awaits
        | Role::Opens
        | Role::Fetches
        | Role::Fills
        | Role::Connects
        | Role::CurlSelect
        | Role::MysqliPoll => {}
        Role::Socket(access) => {
            if let Some(socket) = call.object(1) {
                visit(Resource::Other(socket.id()), access);
            }
        }
        Role::Stream(access) => stream(1, access),
        Role::Closes | Role::TestsEnd => stream(1, Access::SHARED),
        Role::RemovesFilter => {
            if let Some(stream) = call.filtered_stream(php, 1) {
                visit(Resource::Stream(stream), Access::WHOLE);
            }
            // A filter does not keep its stream alive.
            visit(Resource::Unclaimable, Access::SHARED);
        }
        Role::Session => visit(Resource::Other(engine::sapi::session_id(php)), Access::WHOLE),
        Role::ReadsSecond => stream(2, Access::READ),
        Role::Hashes => {
            stream(2, Access::READ);

            if let Some(context) = call.object(1) {
                visit(Resource::Other(context.id()), Access::WHOLE);
            }
        }
        Role::Ftp | Role::Ldap => {
            stream(2, Access::WHOLE);
            let mut connections: Vec<_> = call.array(1).map_or_else(Vec::new, |all| all.objects().collect());
            connections.extend(call.object(1));

            for connection in connections {
                visit(Resource::Other(connection.id()), Access::WHOLE);
            }
        }
        // A multiple of 8 like an address, and below any.
        Role::Serial(library) => {
            visit(Resource::Other(Id::MIN.saturating_add(8 * library as usize + 7)), Access::WHOLE)
        }
        // odbc_close() and odbc_close_all() wait in a loop over PHP's list of resources, which other requests change.
        Role::Handles if page_fibers::is_alone(php) && !call.frame().name().starts_with(b"odbc_close") => {}
        Role::Handles => visit(Resource::Unclaimable, Access::SHARED),
        Role::Computes => {
            stream(2, Access::WRITE);
            for object in [call.this(), call.object(1), call.object(2)].into_iter().flatten() {
                visit(Resource::Other(object.id()), Access::WHOLE);
            }
        }
        Role::Copies => {
            stream(1, Access::READ);
            stream(2, Access::WRITE);
        }
        Role::FileObject | Role::Redis | Role::Soap => {
            if let Some(this) = call.this() {
                visit(Resource::Other(this.id()), Access::WHOLE);
            }
        }
        Role::Curl => {
            for handle in (1..=2).filter_map(|number| call.object(number)) {
                visit(Resource::Other(handle.id()), Access::WHOLE);
            }
        }
        Role::Database if picks_up_shared(php, call) => visit(Resource::Unclaimable, Access::SHARED),
        Role::Database | Role::Pgsql => {
            match connection_of(php, call) {
                Some(Connection::Exclusive(id)) => visit(Resource::Other(id), Access::WHOLE),
                // mysqli::__construct() has no connection yet.
                Some(Connection::None) => {
                    if let Some(this) = call.this() {
                        visit(Resource::Other(this.id()), Access::WHOLE);
                    }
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
