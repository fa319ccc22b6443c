//! phasync.so: what the module registers. `checks/layout.rs` has the order in which these folders may import each other.

#![deny(unsafe_code)]

#[cfg(any(test, misuse))]
mod checks;
mod child;
mod core;
mod hooks;
mod http;
mod poller;
mod preempt;
mod reactor;
mod request;
mod runtime;
mod server;
mod stacks;
mod state;
#[allow(unsafe_code)]
mod sys;
#[allow(unsafe_code)]
mod zend;

use ext_php_rs::builders::ModuleBuilder;
use ext_php_rs::zend::ModuleEntry;
use zend::Php;
use zend::fiber::{Observer, Switch};
use zend::module::Module;
use zend::settings::Setting;

const VERSION: &str = env!("CARGO_PKG_VERSION");

const SETTINGS: &[Setting] = &[
    Setting {
        name: c"phasync.preempt_interval",
        default: c"0.02",
        at_run_time: true,
        apply: preempt::configure_interval,
    },
    Setting { name: c"phasync.no_preempt", default: c"", at_run_time: true, apply: preempt::configure_exempt },
    Setting { name: c"phasync.disable_hooks", default: c"", at_run_time: true, apply: hooks::configure },
    Setting { name: c"phasync.stop_queries", default: c"1", at_run_time: true, apply: hooks::configure_stops },
    Setting { name: c"phasync.warn_blocking", default: c"0", at_run_time: true, apply: hooks::configure_warnings },
    Setting { name: c"phasync.stack_pool", default: c"1", at_run_time: false, apply: stacks::configure },
];

#[allow(unsafe_code)]
#[cfg_attr(not(test), unsafe(no_mangle))]
pub extern "C" fn get_module() -> *mut ModuleEntry {
    let functions = preempt::functions()
        .into_iter()
        .chain(hooks::functions())
        .chain(child::functions())
        .chain(state::coroutine::functions())
        .chain(state::isolate::functions())
        .chain(server::functions())
        .chain(request::functions());
    zend::module::declare::<Phasync>(functions.fold(ModuleBuilder::new("phasync", VERSION), ModuleBuilder::function))
}

struct Phasync;

impl Module for Phasync {
    fn start(php: &mut Php, module_number: i32) -> Result<(), String> {
        zend::settings::register(SETTINGS, module_number);
        runtime::lifecycle::observe_forks();
        child::start();
        core::declare().and_then(|()| server::declare()).map_err(|error| error.to_string())?;
        poller::start(php).and_then(|()| preempt::start(php, module_number)).map_err(|error| error.to_string())
    }

    fn after_startup(php: &mut Php) {
        preempt::after_startup(php);
        child::install(php);
        hooks::install(php);
        stacks::install(php);
        state::isolate::install(php);
        state::coroutine::install(php);
        request::install(php);
        hooks::wrap_fetching(php);
    }

    fn start_request(php: &mut Php) {
        hooks::start_request(php);
    }

    fn end_request(php: &mut Php) {
        runtime::lifecycle::end_request(php);
    }

    fn after_request(php: &mut Php) {
        runtime::lifecycle::after_request(php);
    }

    fn describe(php: &Php) -> Vec<(&'static str, String)> {
        vec![
            ("phasync support", "enabled".into()),
            ("Version", VERSION.into()),
            ("Poller", "epoll".into()),
            ("Preemption", preempt::describe(php)),
            ("Hooks", hooks::describe(php)),
            ("Fiber stacks", stacks::describe(php)),
        ]
    }
}

impl Observer for Phasync {
    #[inline]
    fn switching(php: &Php, switch: &Switch) {
        preempt::note_switch(php, switch);
        hooks::note_switch(php);
        state::isolate::note_switch(php, switch);
    }
}
