//! `phasync\ext\manage()`: makes blocking calls park their Fiber and not the process.
//!
//! PHP's functions keep their own code. The calls into libc on which they would block are redirected
//! (`sleep`, `sockets`, `names`, `files` and others), and wait through the loop (`wait`). That happens
//! only under a function that `functions` lists, and where `rule` allows. While a function is parked,
//! `claims` keeps other coroutines off what it is using.

mod claims;
mod connections;
mod files;
mod functions;
mod names;
mod outside;
mod pools;
mod processes;
mod replies;
mod rule;
mod select;
mod sleep;
mod sockets;
mod spared;
mod transfers;
mod uses;
mod wait;

use std::cell::{Cell, RefCell};

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use ext_php_rs::types::Zval;

use crate::poller::Poller;
use crate::zend::frame::Frame;
use crate::zend::{Call, Class, Closure, Result, handle, handler, settings};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Sleep,
    Sockets,
    Select,
    Dns,
    Processes,
    Files,
    Curl,
    Databases,
}

/// In the order of `Family`.
const FAMILY_NAMES: [&str; 8] = ["sleep", "sockets", "select", "dns", "processes", "files", "curl", "databases"];

/// One running call of manage(). It owns nothing beyond the request, since a fatal error skips the frames that hold it.
#[derive(Clone)]
struct Manager {
    frame: Frame,
    poller: Poller,
    sleep: Closure,
    timeout_exception: Class,
}

thread_local! {
    /// Innermost last.
    static MANAGERS: RefCell<Vec<Manager>> = const { RefCell::new(Vec::new()) };
    /// Whether there is one. Has no destructor, so it can be read on any thread at any time.
    static MANAGED: Cell<bool> = const { Cell::new(false) };
    /// A bit for each `Family`.
    static DISABLED: Cell<u8> = const { Cell::new(0) };
}

impl Family {
    fn is_enabled(self) -> bool {
        DISABLED.get() & 1 << self as u8 == 0
    }
}

pub fn functions() -> [FunctionBuilder<'static>; 1] {
    [FunctionBuilder::new("phasync\\ext\\manage", handler!(manage))
        .arg(Arg::new("task", DataType::object("Closure")))
        .arg(Arg::new("poller", DataType::object("phasync\\ext\\Poller")))
        .arg(Arg::new("sleep", DataType::object("Closure")))
        .arg(Arg::new("timeoutException", DataType::String))
        .returns(DataType::Mixed, false, false)]
}

/// The setting `phasync.disable_hooks`.
pub fn configure(value: &str) -> std::result::Result<(), String> {
    let mut disabled = 0;
    for name in value.split([',', ' ']) {
        disabled |= match (FAMILY_NAMES.iter().position(|family| *family == name), settings::as_switch(name)) {
            (Some(index), _) => 1 << index,
            (None, Some(false)) => 0,
            (None, Some(true)) => u8::MAX,
            (None, None) if name == "all" => u8::MAX,
            (None, None) => {
                return Err(format!("does not know \"{name}\": it takes all, or any of {}", FAMILY_NAMES.join(", ")));
            }
        };
    }
    DISABLED.set(disabled);
    Ok(())
}

pub fn describe() -> String {
    let active = FAMILY_NAMES.iter().enumerate().filter(|(index, _)| DISABLED.get() & 1 << index == 0);
    let active: Vec<&str> = active.map(|(_, name)| *name).collect();
    if active.is_empty() { "none".into() } else { active.join(", ") }
}

/// For start-up, once every module has been loaded.
pub fn install() {
    handle::find_classes();
    handle::before_iterating(claims::admit_iteration);
    functions::wrap_all();
    sleep::install();
    sockets::install();
    transfers::install();
    connections::install();
    outside::install();
    names::install();
    processes::install();
    files::install();
    pools::install();
}

pub fn start_request() {
    handle::on_driver_method(functions::wrap_driver_method);
}

pub fn end_request() {
    abandon_all();
    processes::reap_orphans();
}

/// After a fatal error no parked call will ever go on.
fn abandon_all() {
    MANAGED.set(false);
    wait::forget();
    outside::forget();
    sockets::abandon_queries();
    claims::release_all();
    drop(MANAGERS.take());
}

fn manage(call: Call) -> Result<Zval> {
    let task = call.closure(1)?;
    let poller =
        call.object(2).and_then(Poller::of).ok_or_else(|| call.wrong_type(2, "of type phasync\\ext\\Poller"))?;
    let manager =
        Manager { frame: call.frame(), poller, sleep: call.closure(3)?, timeout_exception: call.throwable_class(4)? };
    manager.poller.require_own_process()?;
    MANAGERS.with_borrow_mut(|managers| managers.push(manager.clone()));
    MANAGED.set(true);
    let result = task.call_guarded(abandon_all);
    // Not a pop: calls in different Fibers end in any order.
    MANAGERS.with_borrow_mut(|managers| {
        managers.retain(|other| other.frame != manager.frame);
        MANAGED.set(!managers.is_empty());
    });
    result
}
