//! Queries that nobody waits for any more: those of a cancelled call, and those of a pgsql connection that is freed.
//!
//! Seeing to one takes waits, and whoever left it cannot wait. So it is queued here, and the library is told to
//! start a coroutine that calls `stop_query()` or `finish_query()`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::time::{Duration, Instant};

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use super::pool;
use super::raw::postgres;
use super::raw::servers::{Stop, Unfinished};
use crate::engine::{Call, Closure, Object, Php, Result, exception, handler, settings, value};
use crate::hooks::guard;
use crate::hooks::libc::Hooked;
use crate::hooks::libc::family::Family;
use crate::hooks::raw::connection::Connection;
use crate::runtime::state;
use crate::sys::descriptor;

/// One that has been queued for this long is dropped: the server is not taking connections.
const MAX_AGE: Duration = Duration::from_secs(2);

struct Cancelled {
    stop: Stop,
    /// Keeps the session open. A proxy forgets whose query it was once that has ended.
    socket: File,
    since: Instant,
}

state! {
    #[until(RequestEnd)]
    static ON_ABANDONED: RefCell<Option<Closure>> = RefCell::new(None);
    #[until(RequestEnd, Fork)]
    static CANCELLED: RefCell<VecDeque<Cancelled>> = RefCell::new(VecDeque::new());
    #[until(RequestEnd, Fork)]
    static FREED: RefCell<VecDeque<Unfinished>> = RefCell::new(VecDeque::new());
    #[until(ProcessEnd)]
    static STOPS_QUERIES: Cell<bool> = Cell::new(true);
}

pub fn configure(php: &Php, value: &str) -> std::result::Result<(), String> {
    STOPS_QUERIES.set(php, settings::as_switch(value).ok_or("must be On or Off")?);
    Ok(())
}

pub fn functions() -> [FunctionBuilder<'static>; 3] {
    [
        FunctionBuilder::new("phasync\\ext\\on_abandoned_query", handler!(on_abandoned_query))
            .arg(Arg::new("fn", DataType::object("Closure")).allow_null())
            .returns(DataType::Void, false, false),
        FunctionBuilder::new("phasync\\ext\\stop_query", handler!(stop_query)).returns(DataType::Bool, false, false),
        FunctionBuilder::new("phasync\\ext\\finish_query", handler!(finish_query)).returns(
            DataType::Void,
            false,
            false,
        ),
    ]
}

fn on_abandoned_query(php: &mut Php, call: Call) -> Result {
    drop(ON_ABANDONED.replace(php, call.optional_closure(1)?));
    Ok(())
}

fn stop_query(php: &mut Php, _: Call) -> Result<bool> {
    let Some(Cancelled { stop, socket, since }) = CANCELLED.borrow_mut(php).pop_front() else { return Ok(false) };
    if since.elapsed() < MAX_AGE {
        stop.send(php, socket.as_raw_fd());
    }
    Ok(true)
}

fn finish_query(php: &mut Php, _: Call) -> Result {
    let unfinished = FREED.borrow_mut(php).pop_front();
    drop(unfinished);
    Ok(())
}

fn notify(php: &mut Php, listener: &Closure, is_freed: bool) {
    exception::aside(php, |php| listener.call(php, [value::boolean(is_freed)]).map(drop));
}

/// The connection of the call, whose socket is `fd`, is about to be cut.
pub fn note_cut(hooked: &mut Hooked, fd: RawFd) {
    let (php, call) = (&mut *hooked.php, hooked.call);
    let stop = guard::database_of(php, call).and_then(|object| Stop::of(php, &object));
    let listener = ON_ABANDONED.borrow(php).clone().filter(|_| STOPS_QUERIES.get(php));
    if let Some((stop, listener)) = stop.zip(listener)
        && let Ok(socket) = descriptor::duplicate(fd)
    {
        CANCELLED.borrow_mut(php).push_back(Cancelled { stop, socket, since: Instant::now() });
        notify(php, &listener, false);
    }
}

/// `object` is being freed.
pub fn note_free(php: &mut Php, object: &Object) {
    let listener = ON_ABANDONED.borrow(php).clone().filter(|_| Family::Databases.is_enabled(php));
    if let Some(listener) = listener
        && let Some(Connection::Exclusive(id)) = Connection::of(php, object)
        && !postgres::is_shared(php, id)
        && let Some(unfinished) = Unfinished::take(php, object)
    {
        pool::forget(php, id);
        FREED.borrow_mut(php).push_back(unfinished);
        notify(php, &listener, true);
    }
}
