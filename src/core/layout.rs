//! Where the library's two classes, the Core and its record of a coroutine, keep what the native Core uses.

use std::cell::Cell;

use crate::runtime::{on, state};
use crate::zend::Php;
use crate::zend::record::{Field, Record, RecordClass, Shared};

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

/// As in the library's class Wait.
pub const SLEEP: i64 = 1;
pub const POLLER: i64 = 3;
pub const GROUP: i64 = 6;
pub const CHANNEL_READ: i64 = 8;
pub const LOAD: i64 = 30;
/// As in its class Coroutine.
pub const CANCELLED: i64 = 1;
pub const SHIELD: i64 = 2;

pub const MISMATCH: &str =
    "This version of the phasync library does not fit the extension: install both from one release";

#[derive(PartialEq)]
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
    /// Those of the last request, which the next is all but sure to have too.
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

/// From an object of each class.
pub fn learn(php: &Php, core: &Shared, coroutine: &Shared) -> Result<(), &'static str> {
    if get(php).is_some() {
        return Err("A process has one Core");
    }
    let (core, coroutine) = (RecordClass::of(core), RecordClass::of(coroutine));
    let found = Fields::of(core, coroutine).ok_or(MISMATCH)?;
    let fields = FIELDS.get(php).filter(|fields| **fields == found).unwrap_or_else(|| Box::leak(Box::new(found)));
    FIELDS.set(php, Some(fields));
    LAYOUT.set(php, Some(Layout { coroutine, core, fields }));
    Ok(())
}

impl Fields {
    /// None if a class lacks a property.
    fn of(core: RecordClass<OfCore>, coroutine: RecordClass<OfCoroutine>) -> Option<Self> {
        Some(Self {
            fiber: coroutine.field("fiber")?,
            wait: coroutine.field("wait")?,
            value: coroutine.field("value")?,
            since: coroutine.field("since")?,
            deadline: coroutine.field("deadline")?,
            timer: coroutine.field("timer")?,
            cancellation: coroutine.field("cancellation")?,
            turns: coroutine.field("turns")?,
            current: core.field("current")?,
            now: core.field("now")?,
            statuses: [
                core.field("parked")?,
                core.field("yielded")?,
                core.field("preempted")?,
                core.field("ended")?,
                core.field("noFiber")?,
            ],
            timed_out: core.field("timedOut")?,
            cancelled: core.field("cancelled")?,
            closed: core.field("closed")?,
            refuse_wait: core.field("refuseWait")?,
            raise: core.field("raise")?,
        })
    }
}
