//! What all requests of a worker start from.

use std::cell::RefCell;
use std::rc::Rc;

use super::limits::{self, MemoryLimit, TimeLimit};
use crate::runtime::state;
use crate::zend::Php;
use crate::zend::data::{Data, Entries};
use crate::zend::overlay::{self, Limit, Plan};

state! {
    #[until(RequestEnd)]
    static SETUP: RefCell<Option<Rc<Setup>>> = RefCell::new(None);
}

pub struct Setup {
    pub plan: Plan,
    pub limits: limits::Start,
    pub output_buffering: i64,
    pub implicit_flush: bool,
    pub html_errors: bool,
    pub register_argc_argv: bool,
    /// The folder of the library's code.
    pub library: Vec<u8>,
}

/// The collector is the worker's, so no request turns it off.
struct Ignored;

impl Limit for Ignored {
    fn set(_: &Php, _: i64) -> bool {
        true
    }
}

pub fn get(php: &Php) -> Option<Rc<Setup>> {
    SETUP.borrow(php).clone()
}

/// `settings` are those that the command line has otherwise than a web server. A switch among them is 0 or 1.
pub fn configure(php: &Php, settings: Entries, library: &[u8]) {
    let text = |name| match settings.get(name) {
        Data::Bytes(text) => String::from_utf8_lossy(text).into_owned(),
        _ => String::new(),
    };
    let number = |name| overlay::quantity(php, &text(name));
    let mut plan = Plan::default();
    ["session", "zlib"].into_iter().for_each(|module| plan.add_module(php, module));
    for name in ["output_buffering", "html_errors", "register_argc_argv", "implicit_flush", "max_input_time"] {
        plan.add_setting(php, name, &text(name));
    }
    plan.add_limit::<MemoryLimit>(php, "memory_limit", &text("memory_limit"));
    plan.add_limit::<TimeLimit>(php, "max_execution_time", &text("max_execution_time"));
    plan.add_limit::<Ignored>(php, "zend.enable_gc", "1");
    let setup = Setup {
        plan,
        limits: limits::Start { bytes: number("memory_limit"), seconds: number("max_execution_time") },
        output_buffering: number("output_buffering"),
        implicit_flush: number("implicit_flush") != 0,
        html_errors: number("html_errors") != 0,
        register_argc_argv: number("register_argc_argv") != 0,
        library: library.into(),
    };
    SETUP.replace(php, Some(Rc::new(setup)));
}
