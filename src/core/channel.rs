//! `phasync\ext\Receiver` and `Sender`: the library's two classes of those names, which hand a message to a reader
//! that waits alone. All else goes to the two methods of a channel that the library has registered.

use std::cell::{Cell, RefCell};

use ext_php_rs::args::Arg;
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};
use ext_php_rs::types::Zval;

use super::layout::MISMATCH;
use super::scheduler::Core;
use crate::engine::exception::{Kind, throw};
use crate::engine::record::{Record, Shape, Shared, View};
use crate::engine::{Call, Closure, Global, Php, Result, handler, module};
use crate::runtime::{on, state};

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
    /// They last as long as the classes do, so that a session handler can still use a channel.
    #[until(ProcessEnd)]
    static METHODS: RefCell<Option<Methods>> = RefCell::new(None);
}
on!(AfterRequest, |php| _ = METHODS.take(php));

struct Methods {
    read: Closure,
    write: Closure,
}

pub fn register_channel() -> FunctionBuilder<'static> {
    let methods = ["read", "write"].map(|name| (name, DataType::object("Closure")));
    module::function("phasync\\ext\\register_channel", handler!(register), &methods, DataType::Void)
}

fn register(php: &mut Php, call: Call) -> Result {
    drop(METHODS.replace(php, Some(Methods { read: call.closure(1)?, write: call.closure(2)? })));
    Ok(())
}

#[inline]
fn method(php: &Php, pick: impl FnOnce(&Methods) -> &Closure) -> Result<Closure> {
    METHODS.borrow(php).as_ref().map(pick).cloned().ok_or_else(|| throw(php, Kind::Error, MISMATCH))
}

pub fn declare() -> ext_php_rs::error::Result<()> {
    let timeout = || Arg::new("timeout", DataType::Double).allow_null().default("null");
    let read = FunctionBuilder::new("read", handler!(read, lenient)).not_required().arg(timeout());
    let write = FunctionBuilder::new("write", handler!(write, lenient)).arg(Arg::new("value", DataType::Mixed));
    let classes = [
        ("phasync\\ext\\Receiver", read.returns(DataType::Mixed, false, false)),
        ("phasync\\ext\\Sender", write.not_required().arg(timeout()).returns(DataType::Void, false, false)),
    ];
    for (name, method) in classes {
        module::declare_plain(ClassBuilder::new(name).flags(ClassFlags::Abstract).method(method, MethodFlags::Public))?;
    }
    Ok(())
}

/// Returns `object` with its shape, which is learnt from the first object that comes.
#[inline(always)]
fn shaped<K: Copy + 'static, const N: usize>(
    php: &Php,
    known: &Global<Known<K, N>>,
    object: Shared,
    names: &[&str; N],
) -> Option<(Record<K>, Shape<K, N>)> {
    if known.get(php).is_none() {
        known.set(php, Shape::of(php, &object, *names));
    }
    let shape = known.get(php)?;
    Some((shape.class.record(object)?, shape))
}

#[inline(always)]
fn channel_of(
    php: &Php,
    call: Call,
    end: &Global<Known<OfEnd, 1>>,
) -> Result<(Record<OfChannel>, Shape<OfChannel, 3>)> {
    let mismatch = || throw(php, Kind::Error, MISMATCH);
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
        let message = core.block_caller(php, &caller, core.layout.fields.waits.channel_read, None);
        if message.is_err() && channel.get(lone_reader).object().as_ref() == Some(caller.object()) {
            channel.set_object(lone_reader, None);
        }
        if !message.as_ref().is_ok_and(|message| core.is_closed(message)) {
            return message;
        }
    }
    let read = method(php, |methods| &methods.read)?;
    channel.object().call(php, &read, [View::argument(call, 1).copy()])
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
    let arguments = [1, 2].map(|number| View::argument(call, number).copy());
    let write = method(php, |methods| &methods.write)?;
    channel.object().call(php, &write, arguments).map(drop)
}
