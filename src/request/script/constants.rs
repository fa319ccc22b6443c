//! The constants that a request defines, which are in the engine's table only while it runs.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::request::record::{self, Request, Script, Stop};
use crate::request::stopping;
use crate::runtime::state;
use crate::zend::constants::{self, Place};
use crate::zend::fatal::Error;
use crate::zend::record::View;
use crate::zend::value::Value;
use crate::zend::wrap::{Wrapped, wrap_each};
use crate::zend::{Call, Php, Result, fiber};

pub const CURE: &str = "Run this application with --isolation=process";

/// Applications take them for a sign of the command line.
const STREAMS: [&str; 3] = ["STDIN", "STDOUT", "STDERR"];

state! {
    #[until(RequestEnd)]
    static ALL: RefCell<Option<Constants>> = RefCell::new(None);
}

struct Constant {
    place: Place,
    /// It stays in the table, with a value for the requests that have none of their own.
    is_common: bool,
    /// The first value that it was given, if that is plain data.
    first: Option<Value>,
    /// Whether it has had another since.
    varies: bool,
}

#[derive(Default)]
struct Constants {
    by_number: Vec<Constant>,
    numbers: FxHashMap<Box<[u8]>, usize>,
    /// The names, without a namespace, that the default of a parameter, a property or a class's constant has.
    remembered: FxHashSet<Box<[u8]>>,
    /// The lists of those that have been taken in.
    lists: FxHashSet<Box<[u8]>>,
}

fn short(key: &[u8]) -> &[u8] {
    key.rsplit(|byte| *byte == b'\\').next().unwrap_or_default()
}

fn key_of(name: &[u8]) -> Vec<u8> {
    let (namespace, name) = name.split_at(name.len() - short(name).len());
    [&namespace.to_ascii_lowercase(), name].concat()
}

impl Constants {
    fn add(&mut self, place: Place, is_common: bool, first: Option<Value>) -> usize {
        self.numbers.insert(place.key().into(), self.by_number.len());
        self.by_number.push(Constant { place, is_common, first, varies: false });
        self.by_number.len() - 1
    }

    fn with<T>(php: &Php, action: impl FnOnce(&mut Self) -> T) -> T {
        action(ALL.borrow_mut(php).get_or_insert_with(|| {
            let mut all = Self::default();
            STREAMS.iter().filter_map(|name| Place::find(php, name)).for_each(|place| _ = all.add(place, true, None));
            all
        }))
    }

    /// Whether PHP may hold the value that another request gave it.
    fn is_stale(&self, number: usize) -> bool {
        self.by_number[number].varies && self.remembered.contains(short(self.by_number[number].place.key()))
    }
}

#[inline]
pub fn enter(php: &Php, script: &mut Script) {
    let all = ALL.borrow(php);
    for (number, value) in &mut script.constants {
        let Some(constant) = all.as_ref().map(|all| &all.by_number[*number]) else { return };
        constant.place.exchange(php, value);
        (!constant.is_common).then(|| constant.place.show(php));
    }
}

/// The last first, which leaves the table no holes.
#[inline]
pub fn leave(php: &Php, script: &mut Script) {
    let all = ALL.borrow(php);
    for (number, value) in script.constants.iter_mut().rev() {
        let Some(constant) = all.as_ref().map(|all| &all.by_number[*number]) else { return };
        constant.place.exchange(php, value);
        (!constant.is_common).then(|| constant.place.hide(php));
    }
}

pub fn install(php: &Php) {
    wrap_each(php, &[("define", define), ("defined", defined)]);
}

/// The number of the constant that the first argument names, if it is common and not the request's own.
fn common(php: &Php, script: &Script, call: Call) -> Option<usize> {
    let key = key_of(View::argument(call, 1).bytes()?);
    let number =
        Constants::with(php, |all| all.numbers.get(&key[..]).copied().filter(|it| all.by_number[*it].is_common))?;
    script.constants.iter().all(|own| own.0 != number).then_some(number)
}

fn defined(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    let name = View::argument(wrapped.call, 1);
    let is_stream = STREAMS.iter().any(|stream| name.bytes() == Some(stream.as_bytes()));
    let request = is_stream.then(|| record::current(php)).flatten();
    if request.is_some_and(|request| {
        request.script.as_ref().is_some_and(|it| common(php, &it.borrow(), wrapped.call).is_some())
    }) {
        wrapped.result().set_bool(false);
    }
}

fn define(php: &mut Php, mut wrapped: Wrapped) {
    let request = record::current(php);
    let Some((request, script)) = request.as_ref().and_then(|it| Some((it, it.script.as_ref()?))) else {
        return wrapped.proceed(php);
    };
    let common = common(php, &script.borrow(), wrapped.call);
    let mut value = match common {
        Some(_) => {
            wrapped.result().set_bool(true);
            Value::of(View::argument(wrapped.call, 2))
        }
        None => {
            wrapped.proceed(php);
            if !wrapped.result().is_true() {
                return;
            }
            let mut value = constants::null();
            Place::of_last(php).exchange(php, &mut value);
            value
        }
    };
    let stale = Constants::with(php, |all| {
        let number = common.unwrap_or_else(|| adopt_last(php, all, &value));
        let constant = &mut all.by_number[number];
        constant.varies |=
            number >= STREAMS.len() && !constant.first.as_ref().is_some_and(|it| constants::is_identical(it, &value));
        constant.place.exchange(php, &mut value);
        if common.is_none() && fiber::in_autoload() {
            constant.is_common = true;
        } else {
            script.borrow_mut().constants.push((number, value));
        }
        all.is_stale(number).then(|| all.by_number[number].place.key().to_vec())
    });
    stale.inspect(|name| refuse(php, request, name));
}

/// Gives the constant that has just been defined the place that its name has always had.
fn adopt_last(php: &Php, all: &mut Constants, value: &Value) -> usize {
    let place = Place::of_last(php);
    match all.numbers.get(place.key()).copied() {
        Some(number) => {
            place.remove(php);
            all.by_number[number].place.show(php);
            number
        }
        None => all.add(place, false, constants::is_data(value).then(|| Value::of(value.view()))),
    }
}

/// Takes the names, with spaces between them, of the constants whose first value PHP may keep in a file's code.
pub fn remembers(php: &mut Php, call: Call) -> Result {
    let list = View::argument(call, 1);
    let list = list.bytes().unwrap_or_default();
    let names = || list.split(|byte| *byte == b' ');
    let mut stale: Vec<Vec<u8>> = Constants::with(php, |all| {
        if !all.lists.contains(list) {
            all.lists.insert(list.into());
            all.remembered.extend(names().map(Box::from));
        }
        let varying = all.by_number.iter().filter(|constant| constant.varies).map(|constant| constant.place.key());
        varying.filter(|key| names().any(|name| name == short(key))).map(Vec::from).collect()
    });
    // The session module gives it each user's id.
    stale.extend(names().filter(|name| name == b"SID").map(Vec::from));
    if let (Some(request), Some(first)) = (record::current(php), stale.first()) {
        stale[1..].iter().for_each(|name| stop_other_holders(php, &request, name));
        refuse(php, &request, first);
    }
    crate::zend::exception::check()
}

fn refuse(php: &mut Php, request: &Request, name: &[u8]) {
    let text = format!(
        "The constant {} differs between requests, and is in the default of a parameter, a property or a class's \
         constant, which a worker evaluates once. {CURE}",
        String::from_utf8_lossy(name)
    );
    Error::in_code(php, text.as_bytes(), |_| true).report(php, text.as_bytes());
    stop_other_holders(php, request, name);
    stopping::exit(php, request);
}

/// Each request that has defined it may come to another's value from now on.
fn stop_other_holders(php: &mut Php, running: &Request, name: &[u8]) {
    let number = Constants::with(php, |all| all.numbers.get(name).copied());
    let holds = |script: &RefCell<Script>| script.borrow().constants.iter().any(|own| Some(own.0) == number);
    let others =
        record::ALL.borrow(php).values().filter(|other| other.isolate != running.isolate).cloned().collect::<Vec<_>>();
    for other in others.iter().filter(|other| other.script.as_ref().is_some_and(holds)) {
        other.stop.set(Stop::Exit);
        other.output.borrow_mut().is_closed = true;
        drop(other.page.call(php, "fail", []));
    }
}
