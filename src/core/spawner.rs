//! `phasync\ext\Spawner::go()`: the library's `Coroutines::go()` for a starter that is neither cancelled nor shielded.
//!
//! It does only what a closure that returns at once needs, since two calls of PHP methods would cost as much as the
//! Fiber. All else goes to the library's closures.

use std::cell::{Cell, RefCell};

use ext_php_rs::args::Arg;
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};
use ext_php_rs::types::Zval;

use super::layout::{Coroutine, Status};
use super::scheduler::Core;
use crate::engine::exception::{Kind, throw};
use crate::engine::record::{Field, Record, Shape, View};
use crate::engine::{Call, Closure, Object, Php, Result, handler, module};
use crate::runtime::{on, realm, state};

#[derive(Clone, Copy, PartialEq, Eq)]
enum OfMember {}
#[derive(Clone, Copy)]
enum OfGroup {}

struct Spawner {
    core: Core,
    go: Closure,
    started: Closure,
    member: Shape<OfMember, 2>,
    group: Shape<OfGroup, 2>,
    /// A record that no coroutine has used, or none that anybody saw.
    spare: Cell<Option<Coroutine>>,
}

state! {
    /// It lasts as long as the classes do, so that a session handler can still run the loop.
    #[until(ProcessEnd)]
    static SPAWNER: RefCell<Option<Spawner>> = RefCell::new(None);
}
on!(AfterRequest, |php| _ = SPAWNER.take(php));

pub fn declare() -> ext_php_rs::error::Result<()> {
    let object = |name, class| Arg::new(name, DataType::object(class));
    let bind = FunctionBuilder::new("bind", handler!(bind))
        .arg(object("core", "phasync\\ext\\Core"))
        .arg(object("go", "Closure"))
        .arg(object("started", "Closure"))
        .arg(Arg::new("spare", DataType::ANY_OBJECT))
        .arg(Arg::new("sample", DataType::ANY_OBJECT))
        .returns(DataType::Void, false, false);
    let go = FunctionBuilder::new("go", handler!(go, lenient))
        .arg(object("fn", "Closure"))
        .not_required()
        .arg(Arg::new("args", DataType::Array).default("[]"))
        .returns(DataType::object("Fiber"), false, false);
    let class = ClassBuilder::new("phasync\\ext\\Spawner").flags(ClassFlags::Abstract);
    let class = class.method(bind, MethodFlags::Protected | MethodFlags::Static);
    module::declare_plain(class.method(go, MethodFlags::Public | MethodFlags::Static))
}

fn bind(php: &mut Php, call: Call) -> Result {
    let (go, started) = (call.closure(2)?, call.closure(3)?);
    let spawner = || {
        let core = Core::of(php, View::argument(call, 1).object()?)?;
        let member = Shape::of(php, &View::argument(call, 4).object()?, ["group", "awaiters"])?;
        let group = Shape::of(php, &View::argument(call, 5).object()?, ["members", "cancelled"])?;
        Some(Spawner { spare: Cell::new(core.coroutine(View::argument(call, 4))), core, go, started, member, group })
    };
    let spawner = spawner().ok_or_else(|| throw(php, Kind::Error, super::layout::MISMATCH))?;
    drop(SPAWNER.replace(php, Some(spawner)));
    Ok(())
}

fn go(php: &mut Php, call: Call) -> Result<Zval> {
    let body = call.closure(1)?;
    let arguments = View::argument(call, 2);
    if call.count() > 1 && !arguments.is_array() {
        return Err(call.wrong_type(2, "of type array"));
    }
    // The library tells a realm's framework of each.
    let joined = SPAWNER.borrow(php).as_ref().filter(|_| realm::running(php) == 0).and_then(Spawner::join);
    match joined {
        Some(joined) => joined.start(php, &body, arguments),
        None => closure(php, |spawner| &spawner.go)?.call(php, [body.object().to_zval(), arguments.copy()]),
    }
}

pub(super) fn core(php: &Php) -> Option<Core> {
    SPAWNER.borrow(php).as_ref().map(|spawner| spawner.core.clone())
}

fn closure(php: &Php, pick: fn(&Spawner) -> &Closure) -> Result<Closure> {
    let closure = SPAWNER.borrow(php).as_ref().map(pick).cloned();
    closure.ok_or_else(|| throw(php, Kind::Error, "The phasync library is not loaded"))
}

fn keep_spare(php: &Php, record: Option<Coroutine>) {
    let previous = SPAWNER.borrow(php).as_ref().map(|spawner| spawner.spare.replace(record));
    drop(previous);
}

/// A record that is in its run(), and has yet to start.
struct Joined {
    core: Core,
    starter: Coroutine,
    child: Coroutine,
    member: (Record<OfMember>, [Field<OfMember>; 2]),
    group: (Record<OfGroup>, Field<OfGroup>),
}

impl Spawner {
    /// Puts the spare record into the run() of the current coroutine.
    #[inline]
    fn join(&self) -> Option<Joined> {
        let ([group_of, _], [members, cancelled]) = (self.member.fields, self.group.fields);
        let starter =
            self.core.current().filter(|starter| starter.get(self.core.layout.fields.cancellation).int() == 0)?;
        let group = self.member.class.record(starter.object().clone())?.get(group_of).object()?;
        let group = self.group.class.record(group).filter(|group| !group.get(cancelled).is_true())?;
        let child = self.spare.take()?;
        let member = self.member.class.record(child.object().clone())?;
        group.add_by_id(members, child.object())?;
        member.set_object(group_of, Some(group.object().clone()));
        Some(Joined {
            core: self.core.clone(),
            starter,
            child,
            member: (member, self.member.fields),
            group: (group, members),
        })
    }
}

impl Joined {
    #[inline]
    fn start(self, php: &mut Php, body: &Closure, arguments: View) -> Result<Zval> {
        let Self { core, starter, child, member: (member, [group_of, awaiters]), group: (group, members) } = self;
        let fields = core.layout.fields;
        let is_untouched = || child.get(fields.cancellation).int() == 0 && member.get(awaiters).object_address() == 0;
        let outcome = match core.start(php, child.clone(), body, arguments) {
            // `child`, `member`, the Core and the run() are all that hold it.
            Ok(Status::Ended) if child.object().count() == 4 && is_untouched() => {
                group.remove_by_id(members, child.object());
                core.set_current(Some(starter));
                let fiber = child.take(fields.fiber);
                member.set_object(group_of, None);
                keep_spare(php, Some(child));
                return Ok(fiber);
            }
            Ok(status) => core.status_value(status).copy(),
            Err(thrown) => Object::catch_throwable(php).ok_or(thrown)?.to_zval(),
        };
        let fiber = child.get(fields.fiber).copy();
        let started = closure(php, |spawner| &spawner.started)?;
        let spare = started.call(php, [child.into_zval(), starter.into_zval(), outcome])?;
        keep_spare(php, core.coroutine(View::new(&spare)));
        Ok(fiber)
    }
}
