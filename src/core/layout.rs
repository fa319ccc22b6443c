//! Where the library's two classes, the Core and its record of a coroutine, keep what the native Core uses.

use std::cell::Cell;

use crate::engine::Php;
use crate::engine::record::{Field, Record, RecordClass, Shape, Shared};
use crate::runtime::{on, state};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OfCoroutine {}
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OfCore {}

pub type Coroutine = Record<OfCoroutine>;

/// The cases of the library's enum, in its order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Parked,
    Yielded,
    Preempted,
    Ended,
    NoFiber,
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Parked, Self::Yielded, Self::Preempted, Self::Ended, Self::NoFiber];
}

/// What a coroutine waits for, by the numbers of the library's waits.
pub const SLEEP: i64 = 1;
pub const POLLER: i64 = 3;
pub const GROUP: i64 = 6;
pub const CHANNEL_READ: i64 = 8;
pub const LOAD: i64 = 30;
/// The parts of a coroutine's `cancellation`.
pub const CANCELLED: i64 = 1;
pub const SHIELD: i64 = 2;

pub const MISMATCH: &str =
    "This version of the phasync library does not fit the extension: install both from one release";

pub struct Fields {
    pub fiber: Field<OfCoroutine>,
    pub wait: Field<OfCoroutine>,
    pub value: Field<OfCoroutine>,
    pub since: Field<OfCoroutine>,
    pub deadline: Field<OfCoroutine>,
    pub timer: Field<OfCoroutine>,
    pub cancellation: Field<OfCoroutine>,
    pub turns: Field<OfCoroutine>,
    pub current: Field<OfCore>,
    pub now: Field<OfCore>,
    pub statuses: [Field<OfCore>; 5],
    pub timed_out: Field<OfCore>,
    pub cancelled: Field<OfCore>,
    pub closed: Field<OfCore>,
    pub refuse_wait: Field<OfCore>,
    pub raise: Field<OfCore>,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub coroutine: RecordClass<OfCoroutine>,
    pub core: RecordClass<OfCore>,
    pub fields: &'static Fields,
}

state! {
    /// `Shape` sees to it that they are the same in each request.
    #[until(ProcessEnd)]
    static FIELDS: Cell<Option<&'static Fields>> = Cell::new(None);
    /// It lasts as long as the classes do, so that a session handler can still run the loop.
    #[until(ProcessEnd)]
    static LAYOUT: Cell<Option<Layout>> = Cell::new(None);
}
on!(AfterRequest, |php| LAYOUT.set(php, None));

#[inline]
pub fn get(php: &Php) -> Option<Layout> {
    LAYOUT.get(php)
}

/// Finds the properties, from an object of each class.
pub fn learn(php: &Php, core: &Shared, coroutine: &Shared) -> Result<(), &'static str> {
    if get(php).is_some() {
        return Err("A process has one Core");
    }
    let names = ["fiber", "wait", "value", "since", "deadline", "timer", "cancellation", "turns"];
    let Shape { class: coroutine, fields } = Shape::of(php, coroutine, names).ok_or(MISMATCH)?;
    let [fiber, wait, value, since, deadline, timer, cancellation, turns] = fields;
    let names = [
        "current",
        "now",
        "timedOut",
        "cancelled",
        "closed",
        "refuseWait",
        "raise",
        "parked",
        "yielded",
        "preempted",
        "ended",
        "noFiber",
    ];
    let Shape { class: core, fields } = Shape::of(php, core, names).ok_or(MISMATCH)?;
    let [current, now, timed_out, cancelled, closed, refuse_wait, raise, statuses @ ..] = fields;
    let found = Fields {
        fiber,
        wait,
        value,
        since,
        deadline,
        timer,
        cancellation,
        turns,
        current,
        now,
        statuses,
        timed_out,
        cancelled,
        closed,
        refuse_wait,
        raise,
    };
    let fields = FIELDS.get(php).unwrap_or_else(|| Box::leak(Box::new(found)));
    FIELDS.set(php, Some(fields));
    LAYOUT.set(php, Some(Layout { coroutine, core, fields }));
    Ok(())
}
