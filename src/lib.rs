//! phasync.so: what the module registers. `checks/layout.rs` has the order in which these folders may import each other.

#![deny(unsafe_code)]

#[cfg(any(test, misuse))]
mod checks;
mod child;
mod core;
mod coroutine;
#[allow(unsafe_code)]
mod engine;
mod hooks;
mod http;
mod isolate;
mod opcache;
mod poller;
mod pool;
mod preempt;
mod reactor;
mod realm;
mod runtime;
mod sapi;
mod server;
mod stacks;
#[allow(unsafe_code)]
mod sys;
mod traces;

use engine::Php;
use engine::fiber::{Observer, Switch};
use engine::module::{Module, NAME};
use engine::settings::Setting;
use ext_php_rs::builders::ModuleBuilder;
use ext_php_rs::zend::ModuleEntry;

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
    Setting { name: c"phasync.reuse_connections", default: c"1", at_run_time: false, apply: hooks::configure_reuse },
    Setting { name: c"phasync.warn_blocking", default: c"0", at_run_time: true, apply: hooks::configure_warnings },
    Setting { name: c"phasync.stack_pool", default: c"1", at_run_time: false, apply: stacks::configure },
];

#[allow(unsafe_code)]
#[cfg_attr(not(test), unsafe(no_mangle))]
pub extern "C" fn get_module() -> *mut ModuleEntry {
    let functions = preempt::functions()
        .into_iter()
        .chain([runtime::library::register_library(), core::register_channel()])
        .chain(hooks::functions())
        .chain(child::functions())
        .chain(coroutine::functions())
        .chain(isolate::functions())
        .chain(server::functions())
        .chain(pool::functions())
        .chain(opcache::functions())
        .chain(realm::functions())
        .chain(realm::rollback_functions())
        .chain(sapi::functions());
    engine::module::declare::<Phasync>(functions.fold(ModuleBuilder::new(NAME, VERSION), ModuleBuilder::function))
}

struct Phasync;

impl Module for Phasync {
    fn start(php: &mut Php, module_number: i32) -> Result<(), String> {
        hooks::reserve_slot(php);
        engine::settings::register(SETTINGS, module_number);
        sapi::command::start(php, module_number);
        pool::start(php);
        runtime::lifecycle::observe_forks();
        child::start();
        traces::start(php);
        core::declare()
            .and_then(|()| server::declare())
            .and_then(|()| sapi::declare())
            .map_err(|error| error.to_string())?;
        poller::start(php).and_then(|()| preempt::start(php, module_number)).map_err(|error| error.to_string())
    }

    fn after_startup(php: &mut Php) {
        preempt::after_startup(php);
        child::install(php);
        opcache::install(php);
        hooks::install(php);
        stacks::install(php);
        isolate::install(php);
        coroutine::install(php);
        realm::install(php);
        sapi::install(php);
        hooks::wrap_fetching(php);
        realm::watch_boots(php);
    }

    fn start_request(php: &mut Php) {
        coroutine::start_request(php);
        sapi::command::start_request(php);
        pool::start_request(php);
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
        hooks::note_switch(php, switch);
        isolate::note_switch(php, switch);
    }
}
