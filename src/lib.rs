//! phasync.so: the module's start and end, and what it registers.

mod child;
mod hooks;
mod poller;
mod preempt;
mod reactor;
mod stacks;
mod zend;

use ext_php_rs::builders::ModuleBuilder;
use ext_php_rs::zend::ModuleEntry;
use zend::settings::Setting;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SUCCESS: i32 = 0;

static SETTINGS: [Setting; 3] = [
    Setting {
        name: c"phasync.preempt_interval",
        default: c"0.02",
        at_run_time: true,
        apply: preempt::configure_interval,
    },
    Setting { name: c"phasync.disable_hooks", default: c"", at_run_time: true, apply: hooks::configure },
    Setting { name: c"phasync.stack_pool", default: c"1", at_run_time: false, apply: stacks::configure },
];

#[cfg_attr(not(test), unsafe(no_mangle))]
pub extern "C" fn get_module() -> *mut ModuleEntry {
    let module = ModuleBuilder::new("phasync", VERSION)
        .startup_function(start)
        .request_startup_function(start_request)
        .request_shutdown_function(end_request)
        .post_deactivate_function(forget_request)
        .info_function(info);
    zend::module::entry(
        preempt::functions()
            .into_iter()
            .chain(hooks::functions())
            .chain(child::functions())
            .fold(module, ModuleBuilder::function),
    )
}

extern "C" fn start(kind: i32, module_number: i32) -> i32 {
    const LOADED_BY_DL: i32 = 2;
    if kind == LOADED_BY_DL {
        return zend::module::refuse("dl() is too late: load it with extension=phasync.so in php.ini, or with php -d");
    }
    if !zend::wrap::reserve() {
        return zend::module::refuse("other extensions have taken every reserved slot of the engine");
    }
    zend::settings::register(&SETTINGS, module_number);
    reactor::threads::count_forks();
    poller::start();
    if let Err(error) = poller::declare().and_then(|()| preempt::start(module_number)) {
        return zend::module::refuse(&error.to_string());
    }
    zend::fiber::observe_switches(|switch| {
        stacks::note_switch(switch);
        preempt::note_switch(switch);
        zend::output::note_switch(switch);
    });
    zend::module::after_startup(|| {
        preempt::after_startup();
        hooks::install();
        stacks::install();
    });
    SUCCESS
}

extern "C" fn start_request(_: i32, _: i32) -> i32 {
    hooks::start_request();
    SUCCESS
}

/// Destructors have run. What holds a PHP object lets go of it.
extern "C" fn end_request(_: i32, _: i32) -> i32 {
    preempt::end_request();
    hooks::end_request();
    SUCCESS
}

/// The request's objects and streams are gone.
extern "C" fn forget_request() -> i32 {
    preempt::forget_request();
    poller::forget_request();
    stacks::forget_request();
    zend::output::forget_request();
    SUCCESS
}

extern "C" fn info(module: *mut ModuleEntry) {
    let rows = [
        ("phasync support", "enabled".into()),
        ("Version", VERSION.into()),
        ("Poller", "epoll".into()),
        ("Preemption", preempt::describe()),
        ("Hooks", hooks::describe()),
        ("Fiber stacks", stacks::describe()),
    ];
    // SAFETY: PHP passes this module's entry.
    zend::module::print_info(unsafe { &mut *module }, &rows);
}
