//! The methods of `phasync\ext\Poller`.

use ext_php_rs::args::Arg;
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::flags::{DataType, MethodFlags};

use super::object::{Poller, failure, stream_closing};
use crate::engine::exception::{self, Kind, throw, throw_for_argument};
use crate::engine::{Call, Php, Result, handler, module, stream_hooks};
use crate::reactor::{Added, Events, READ, WRITE, WaitId};
use crate::sys::descriptor;

const STREAM: u32 = 1;

pub fn start(php: &Php) -> ext_php_rs::error::Result<()> {
    stream_hooks::on_close(php, stream_closing);
    let closure = |name| Arg::new(name, DataType::object("Closure"));
    let int = |name| Arg::new(name, DataType::Long);
    let method = |name, handler, returns| FunctionBuilder::new(name, handler).returns(returns, false, false);
    let wait = |name, handler| {
        let timeout = Arg::new("timeout", DataType::Double).allow_null().default("PHP_FLOAT_MAX");
        method(name, handler, DataType::Void).arg(Arg::new("stream", DataType::Mixed)).not_required().arg(timeout)
    };
    let methods = [
        FunctionBuilder::constructor(handler!(construct))
            .arg(closure("getSlot"))
            .arg(closure("park"))
            .arg(closure("unpark")),
        method("poll", handler!(poll), DataType::Void).arg(Arg::new("maxTime", DataType::Double).allow_null()),
        wait("readable", handler!(readable)),
        wait("writable", handler!(writable)),
        method("watch", handler!(watch), DataType::Long)
            .arg(Arg::new("stream", DataType::Mixed))
            .arg(int("mode"))
            .arg(int("slot")),
        method("unwatch", handler!(unwatch), DataType::Long).arg(int("watch")),
        method("reopen", handler!(reopen), DataType::Void),
        method("wakeOnSignal", handler!(wake_on_signal), DataType::Void).arg(int("signal")),
    ];
    let class = ClassBuilder::new("phasync\\ext\\Poller");
    module::declare_native(methods.into_iter().fold(class, |class, method| class.method(method, MethodFlags::Public)))
}

fn constructed(call: Call) -> Result<Poller> {
    call.this().and_then(Poller::of).ok_or_else(|| call.throw(Kind::Error, "The Poller's constructor has not run"))
}

fn usable(php: &Php, call: Call) -> Result<Poller> {
    let poller = constructed(call)?;
    poller.require_own_process(php).map(|()| poller)
}

fn construct(php: &mut Php, call: Call) -> Result {
    let closures = [call.closure(1)?, call.closure(2)?, call.closure(3)?];
    match call.this() {
        Some(this) if Poller::of(this.clone()).is_none() => Poller::construct(php, &this, closures.each_ref()),
        _ => Err(throw(php, Kind::Error, "A Poller's __construct() cannot be called twice: make a new Poller")),
    }
}

fn poll(php: &mut Php, call: Call) -> Result {
    let seconds = call.timeout(php, 1)?;
    usable(php, call)?.poll(php, seconds)
}

fn readable(php: &mut Php, call: Call) -> Result {
    wait(php, call, READ)
}

fn writable(php: &mut Php, call: Call) -> Result {
    wait(php, call, WRITE)
}

fn wait(php: &mut Php, call: Call, interest: Events) -> Result {
    let timeout = call.timeout(php, 2)?;
    let poller = usable(php, call)?;
    let slot = poller.slot(php)?;
    match begin(php, call, &poller, interest, slot)? {
        Begun::Waiting(wait) => poller.park(php, wait, slot, timeout).map(drop),
        Begun::Ready(_) => Ok(()),
    }
}

fn watch(php: &mut Php, call: Call) -> Result<i64> {
    let (mode, slot) = (call.int(php, 2)?, call.int(php, 3)?);
    let interest = Events::try_from(mode).ok().filter(|mode| (READ..=READ | WRITE).contains(mode));
    let interest = interest.ok_or_else(|| throw_for_argument(php, Kind::Value, 2, "must be 1, 2 or 3"))?;
    Ok(match begin(php, call, &usable(php, call)?, interest, slot)? {
        Begun::Waiting(wait) => wait.to_number(),
        Begun::Ready(ready) => -i64::from(ready),
    })
}

fn unwatch(php: &mut Php, call: Call) -> Result<i64> {
    let wait = WaitId::from_number(call.int(php, 1)?);
    Ok((constructed(call)?.with_reactor(php, |reactor| reactor.end(wait)) & (READ | WRITE)).into())
}

fn reopen(php: &mut Php, call: Call) -> Result {
    let reopened = constructed(call)?.with_reactor(php, |reactor| {
        if reactor.is_inherited() {
            *reactor = reactor.successor()?;
        }
        Ok(())
    });
    reopened.map_err(|error| failure(php, "create a Poller", error))
}

fn wake_on_signal(php: &mut Php, call: Call) -> Result {
    let signal = i32::try_from(call.int(php, 1)?).unwrap_or(-1);
    usable(php, call)?.with_reactor(php, |reactor| reactor.wake_on_signal(signal));
    Ok(())
}

enum Begun {
    Waiting(WaitId),
    Ready(Events),
}

/// Starts a wait on the stream that is the call's first argument.
fn begin(php: &mut Php, call: Call, poller: &Poller, interest: Events, slot: i64) -> Result<Begun> {
    let not_open = || call.wrong_type(STREAM, "an open stream");
    let stream = call.stream(php, STREAM).ok_or_else(not_open)?;
    if stream.is_in_memory() {
        return Ok(Begun::Ready(interest));
    }
    // A wrapper that has no stream_cast() gets the exception below, without a warning before it.
    let fd = match stream.is_userland() {
        true => exception::silently(php, |php| call.descriptor(php, STREAM)),
        false => call.descriptor(php, STREAM),
    };
    // A userland wrapper has just run, and may have thrown, forked or closed the stream.
    exception::check()?;
    poller.require_own_process(php)?;
    let stream = call.stream(php, STREAM).ok_or_else(not_open)?;
    let taken = fd.map_or(0, |fd| poller.with_reactor(php, |reactor| reactor.awaited(fd))) & interest;
    if taken != 0 {
        let verb = if taken & READ != 0 { "read from" } else { "write to" };
        return Err(throw(php, Kind::Logic, &format!("Another coroutine already waits to {verb} this stream")));
    }
    if interest & READ != 0 && stream.has_buffered_data() {
        let writable = interest & WRITE != 0 && fd.is_none_or(|fd| descriptor::is_ready(fd, libc::POLLOUT));
        return Ok(Begun::Ready(if writable { READ | WRITE } else { READ }));
    }
    let fd = fd.ok_or_else(|| throw_for_argument(php, Kind::Value, STREAM, "has no descriptor to wait on"))?;
    // A wrapper can close the stream that it casts to, and stay open itself.
    let owner = if stream.is_userland() { None } else { stream_hooks::report_close(php, stream) };
    let added = poller.with_reactor(php, |reactor| {
        let wait = reactor.begin(slot);
        let added = reactor.add(wait, fd, interest, owner);
        if !matches!(added, Ok(Added::Watching)) {
            reactor.end(wait);
        }
        added.map(|added| if added == Added::Watching { Begun::Waiting(wait) } else { Begun::Ready(interest) })
    });
    added.map_err(|error| failure(php, &format!("wait on descriptor {fd}"), error))
}
