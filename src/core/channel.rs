//! `phasync\ext\Receiver` and `Sender`: the library's two classes of those names, which hand a message to a reader
//! that waits alone. All else goes to the methods of the library's `Channel`.

use std::cell::Cell;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};
use ext_php_rs::types::Zval;

use super::layout::{CHANNEL_READ, MISMATCH};
use super::scheduler::Core;
use crate::runtime::state;
use crate::zend::exception::{Kind, throw};
use crate::zend::record::{Record, Shape, Shared, View};
use crate::zend::{Call, Global, Php, Result, handler, module};

#[derive(Clone, Copy)]
enum OfEnd {}
#[derive(Clone, Copy)]
enum OfChannel {}

type Known<K, const N: usize> = Cell<Option<Shape<K, N>>>;

state! {
    #[until(RequestEnd)]
    static RECEIVER: Known<OfEnd, 1> = Cell::new(None);
    #[until(RequestEnd)]
    static SENDER: Known<OfEnd, 1> = Cell::new(None);
    #[until(RequestEnd)]
    static CHANNEL: Known<OfChannel, 3> = Cell::new(None);
}

pub fn declare() -> ext_php_rs::error::Result<()> {
    let timeout = || Arg::new("timeout", DataType::Double).allow_null().default("null");
    let read = FunctionBuilder::new("read", handler!(read, lenient)).not_required().arg(timeout());
    let write = FunctionBuilder::new("write", handler!(write, lenient)).arg(Arg::new("value", DataType::Mixed));
    let classes = [
        ("phasync\\ext\\Receiver", read.returns(DataType::Mixed, false, false)),
        ("phasync\\ext\\Sender", write.not_required().arg(timeout()).returns(DataType::Void, false, false)),
    ];
    classes.into_iter().try_for_each(|(name, method)| {
        module::declare_plain(ClassBuilder::new(name).flags(ClassFlags::Abstract).method(method, MethodFlags::Public))
    })
}

/// `object` with its shape, which is learnt from the first that comes.
#[inline(always)]
fn shaped<K: Copy, const N: usize>(
    php: &Php,
    known: &Global<Known<K, N>>,
    object: Shared,
    names: &[&str; N],
) -> Option<(Record<K>, Shape<K, N>)> {
    let shape = known.get(php).or_else(|| Shape::of(&object, *names).inspect(|shape| known.set(php, Some(*shape))))?;
    Some((shape.class.record(object)?, shape))
}

#[inline(always)]
fn channel_of(
    php: &Php,
    call: Call,
    end: &Global<Known<OfEnd, 1>>,
) -> Result<(Record<OfChannel>, Shape<OfChannel, 3>)> {
    let mismatch = || throw(Kind::Error, MISMATCH);
    let this = View::this(call).object().ok_or_else(mismatch)?;
    let (this, shape) = shaped(php, end, this, &["channel"]).ok_or_else(mismatch)?;
    let channel = this.get(shape.fields[0]).object().ok_or_else(mismatch)?;
    shaped(php, &CHANNEL, channel, &["core", "busy", "loneReader"]).ok_or_else(mismatch)
}

fn read(php: &mut Php, call: Call) -> Result<Zval> {
    let (channel, Shape { fields: [core, busy, lone_reader], .. }) = channel_of(php, call, &RECEIVER)?;
    let is_alone = call.is_null(1) && channel.get(busy).int() == 0 && channel.get(lone_reader).object_address() == 0;
    if let Some(core) = channel.get(core).object().filter(|_| is_alone).and_then(|core| Core::of(php, core)) {
        let caller = core.caller(php)?;
        channel.set_object(lone_reader, Some(caller.object().clone()));
        let message = core.block_caller(php, &caller, CHANNEL_READ, None);
        if message.is_err() && channel.get(lone_reader).object().as_ref() == Some(caller.object()) {
            channel.set_object(lone_reader, None);
        }
        if !message.as_ref().is_ok_and(|message| core.is_closed(message)) {
            return message;
        }
    }
    channel.object().call(php, "read", [View::argument(call, 1).copy()])
}

fn write(php: &mut Php, call: Call) -> Result {
    let (channel, Shape { fields: [core, _, lone_reader], .. }) = channel_of(php, call, &SENDER)?;
    if let Some(core) = channel.get(core).object().filter(|_| call.is_null(2)).and_then(|core| Core::of(php, core))
        && let Some(reader) = core.coroutine(channel.get(lone_reader))
        && core.wake(php, reader, View::argument(call, 1))
    {
        channel.set_object(lone_reader, None);
        return Ok(());
    }
    channel.object().call(php, "write", [1, 2].map(|number| View::argument(call, number).copy())).map(drop)
}
