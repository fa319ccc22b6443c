//! Where the library's two classes, the Core and its record of a coroutine, keep what the native Core uses.

use std::cell::Cell;

use crate::engine::Php;
use crate::engine::record::{Field, Record, RecordClass, Shape, Shared};
use crate::runtime::{on, state};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OfCoroutine {}
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OfCore {}
#[derive(Clone, Copy)]
enum OfNumbers {}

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

/// The library's numbers for what a coroutine waits for.
pub struct Waits {
    pub sleep: i64,
    pub poller: i64,
    pub group: i64,
    pub channel_read: i64,
    pub load: i64,
}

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
    pub waits: Waits,
    /// The parts of a coroutine's `cancellation`.
    pub when_cancelled: i64,
    pub per_shield: i64,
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
    let names = ["forSleep", "forPoller", "forGroup", "forChannelRead", "forLoad", "whenCancelled", "perShield"];
    let Shape::<OfNumbers, 7> { class, fields } = Shape::of(php, core, names).ok_or(MISMATCH)?;
    let numbers = class.record(core.clone()).ok_or(MISMATCH)?;
    let [sleep, poller, group, channel_read, load, when_cancelled, per_shield] =
        fields.map(|field| numbers.get(field).int());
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
        waits: Waits { sleep, poller, group, channel_read, load },
        when_cancelled,
        per_shield,
    };
    let fields = FIELDS.get(php).unwrap_or_else(|| Box::leak(Box::new(found)));
    FIELDS.set(php, Some(fields));
    LAYOUT.set(php, Some(Layout { coroutine, core, fields }));
    Ok(())
}
