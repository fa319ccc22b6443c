//! What all requests of a worker start from.

use std::cell::RefCell;
use std::rc::Rc;

use super::limits::{self, MemoryLimit, TimeLimit};
use super::raw::overlay::{self, Plan};
use crate::engine::Php;
use crate::engine::data::{Data, Entries};
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    static SETUP: RefCell<Option<Rc<Setup>>> = RefCell::new(None);
}

pub struct Setup {
    pub plan: Plan,
    pub limits: limits::Start,
    pub html_errors: bool,
    pub register_argc_argv: bool,
}

pub fn get(php: &Php) -> Option<Rc<Setup>> {
    SETUP.borrow(php).clone()
}

/// `settings` are those that the command line has otherwise than a web server. A switch among them is 0 or 1.
pub fn configure(php: &Php, settings: Entries) {
    let text = |name| match settings.get(name) {
        Data::Bytes(text) => String::from_utf8_lossy(text).into_owned(),
        _ => String::new(),
    };
    let number = |name| overlay::quantity(php, &text(name));
    let mut plan = Plan::default();
    for module in ["session", "zlib"] {
        plan.add_module(php, module);
    }
    for name in ["output_buffering", "html_errors", "register_argc_argv", "implicit_flush", "max_input_time"] {
        plan.add_setting(php, name, Some(&text(name)));
    }
    plan.add_limit::<MemoryLimit>(php, "memory_limit", &text("memory_limit"));
    plan.add_limit::<TimeLimit>(php, "max_execution_time", &text("max_execution_time"));
    plan.add_setting(php, "zend.enable_gc", None);
    let setup = Setup {
        plan,
        limits: limits::Start { bytes: number("memory_limit"), seconds: number("max_execution_time") },
        html_errors: number("html_errors") != 0,
        register_argc_argv: number("register_argc_argv") != 0,
    };
    SETUP.replace(php, Some(Rc::new(setup)));
}
