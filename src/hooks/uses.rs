//! Which streams, handles and connections a call uses, and how.

use std::num::NonZeroUsize;

use super::functions::Role;
use crate::zend::Call;
use crate::zend::handle::Connection;
use crate::zend::stream::Stream;

/// Two uses of one thing conflict if they have a bit in common.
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

pub type Id = NonZeroUsize;

/// Stands for all connections of pgsql together, since any of them may be the default one.
pub const ANY_PGSQL: Id = Id::MIN;

pub enum Thing {
    Stream(Stream),
    Other(Id),
    /// Something that cannot be claimed, so the call must not park.
    Unclaimable,
}

pub fn connection_of(call: Call) -> Option<Connection> {
    let of_argument = || call.object(1)?.connection();
    match call.this().map(|this| this.connection()) {
        // The constructor of a mysqli_stmt or a mysqli_result is given its link.
        Some(Some(Connection::None)) => of_argument().or(Some(Connection::None)),
        Some(connection) => connection,
        None => of_argument(),
    }
}

/// A persistent connection is listed before it is made, so that another call would pick it up half made.
fn opens_persistent(call: Call) -> bool {
    const STREAM_CLIENT_PERSISTENT: i64 = 1;
    let is_persistent = |flags| flags & STREAM_CLIENT_PERSISTENT != 0;
    call.frame().name() == b"stream_socket_client" && call.count() >= 5 && call.exact_int(5).is_none_or(is_persistent)
}

/// PDO asks the server whether a persistent connection is alive before it gives that to the object.
fn picks_up_persistent(call: Call) -> bool {
    const PDO_ATTR_PERSISTENT: i64 = 12;
    matches!(call.frame().name(), b"connect" | b"__construct")
        && call.array(4).is_some_and(|options| options.may_be_true(PDO_ATTR_PERSISTENT))
}

/// Shows `visit` what `call` uses.
pub fn each_use(call: Call, role: Role, mut visit: impl FnMut(Thing, Access)) {
    let mut stream = |number, access: Access| {
        if let Some(stream) = call.stream(number) {
            // Reading and writing a file share one position and one buffer.
            let whole = access != Access::SHARED && stream.is_stdio() && stream.is_seekable();
            visit(Thing::Stream(stream), if whole { Access::WHOLE } else { access });
            if let Some(connection) = stream.connection() {
                visit(Thing::Other(connection), Access::WHOLE);
                visit(Thing::Unclaimable, Access::SHARED);
            }
        }
    };
    match role {
        Role::Opens if opens_persistent(call) => visit(Thing::Unclaimable, Access::SHARED),
        Role::Free | Role::Opens | Role::Fills | Role::Connects | Role::CurlSelect | Role::MysqliPoll => {}
        Role::Socket(access) => call.object(1).into_iter().for_each(|socket| visit(Thing::Other(socket.id()), access)),
        Role::Stream(access) => stream(1, access),
        Role::Closes | Role::TestsEnd => stream(1, Access::SHARED),
        Role::RemovesFilter => {
            call.filtered_stream(1).into_iter().for_each(|stream| visit(Thing::Stream(stream), Access::WHOLE));
            // A filter does not keep its stream alive.
            visit(Thing::Unclaimable, Access::SHARED);
        }
        Role::ReadsSecond => stream(2, Access::READ),
        Role::Hashes => {
            stream(2, Access::READ);
            call.object(1).into_iter().for_each(|context| visit(Thing::Other(context.id()), Access::WHOLE));
        }
        Role::Copies => {
            stream(1, Access::READ);
            stream(2, Access::WRITE);
        }
        Role::FileObject | Role::Redis => {
            call.this().into_iter().for_each(|this| visit(Thing::Other(this.id()), Access::WHOLE))
        }
        Role::Curl => (1..=2)
            .filter_map(|number| call.object(number))
            .for_each(|handle| visit(Thing::Other(handle.id()), Access::WHOLE)),
        Role::Database if picks_up_persistent(call) => visit(Thing::Unclaimable, Access::SHARED),
        Role::Database | Role::Pgsql => {
            let connection = connection_of(call);
            if role == Role::Pgsql {
                visit(Thing::Other(ANY_PGSQL), if connection.is_some() { Access::SHARED } else { Access::WHOLE });
            }
            match connection {
                Some(Connection::Exclusive(id)) => visit(Thing::Other(id), Access::WHOLE),
                // mysqli::__construct() has no connection yet.
                Some(Connection::None) => {
                    call.this().into_iter().for_each(|this| visit(Thing::Other(this.id()), Access::WHOLE))
                }
                Some(Connection::Borrowed(id)) => {
                    visit(Thing::Other(id), Access::WHOLE);
                    visit(Thing::Unclaimable, Access::SHARED);
                }
                // PDO::connect() has no object yet.
                None if call.frame().name() == b"connect" => {}
                Some(Connection::Shared) | None => visit(Thing::Unclaimable, Access::SHARED),
            }
        }
    }
}

impl Thing {
    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Stream(stream) => Some(stream.id()),
            Self::Other(id) => Some(*id),
            Self::Unclaimable => None,
        }
    }
}
