//! The calls that make a master and its processes, and in `sapi` PHP's request cycle.

mod sapi;

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use ext_php_rs::ffi::{self, core_globals, sapi_module};
use ext_php_rs::types::Zval;
use rustix::process::Pid;
pub use sapi::{Server, Variable, prepare, run_request};

use crate::engine::raw::{self, Compile, c_text, module_registry, zend_compile_file};
use crate::engine::{Call, Global, Php, Result, module};
use crate::sys::descriptor;
use crate::sys::signal::Mask;

/// The `-d` option that makes a PHP a master. Its value is the path of the library's autoload.php.
pub const LIBRARY: &CStr = c"phasync.pool_library";
/// The `-d` option that names the class which autoload.php declares first. The library's others share its top namespace.
pub const FIRST_CLASS: &CStr = c"phasync.pool_first_class";

unsafe extern "C" {
    static zend_extensions: ffi::zend_llist;
    fn phasync_pool_stream(fd: c_int, result: *mut Zval);
    fn phasync_pool_find_signal_handlers();
    fn cfg_get_string(name: *const c_char, value: *mut *const c_char) -> c_int;
    fn php_module_shutdown();
}

/// None unless this PHP was started to be a master.
pub fn library(php: &Php) -> Option<&CStr> {
    configured(php, LIBRARY)
}

fn configured<'a>(_: &'a Php, name: &CStr) -> Option<&'a CStr> {
    let mut value = std::ptr::null();
    // SAFETY: a configured value is a C string that lasts until PHP shuts down.
    unsafe { (cfg_get_string(name.as_ptr(), &mut value) == 0).then(|| CStr::from_ptr(value)) }
}

type Run = fn(&mut Php) -> !;

/// Ends the command line's request before it runs any code, and calls `run` on the main stack.
pub fn take_over(php: &mut Php, run: Run) {
    static NEXT: Global<Cell<Option<(Run, Compile)>>> = Global::new(Cell::new(None));
    unsafe extern "C" fn leave_command_line(_: *mut ffi::zend_file_handle, _: c_int) -> *mut ffi::zend_op_array {
        // SAFETY: the engine calls this on its thread, and nothing goes back to the request that it ends.
        unsafe {
            let php = &mut Php::assume();
            let Some((run, compile)) = NEXT.get(php) else { return std::ptr::null_mut() };
            zend_compile_file = compile;
            sapi::php_request_shutdown(std::ptr::null_mut());
            run(php)
        }
    }
    // SAFETY: no PHP code is running, and the hook puts back the one that it replaces.
    NEXT.set(php, Some((run, unsafe { (&raw mut zend_compile_file).replace(leave_command_line) })));
}

/// The signals that a service manager sends to every process are the supervisor's business.
fn reset_signals(_: &mut Php) {
    // SIG_IGN would pass on to the programs that a page starts.
    extern "C" fn do_nothing(_: c_int) {}
    // SAFETY: the action is plain data, and its handler takes one argument. No request is running.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        for signal in [libc::SIGUSR2, libc::SIGCHLD, libc::SIGPROF, libc::SIGALRM] {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
        (action.sa_sigaction, action.sa_flags) = (do_nothing as extern "C" fn(_) as usize, libc::SA_RESTART);
        for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1] {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
        phasync_pool_find_signal_handlers();
    }
}

/// Call it once. Returns the two descriptors that a master is started with, and one that SIGCHLD makes readable.
pub fn become_master<S: Server>(php: &mut Php, given: [RawFd; 2]) -> Option<[OwnedFd; 3]> {
    if !given.into_iter().all(|fd| descriptor::name(fd).is_some_and(|name| name.starts_with("socket:"))) {
        return None;
    }
    for fd in given {
        descriptor::set_close_on_exec(fd);
    }
    let (library, first_class) = (library(php)?.to_owned(), configured(php, FIRST_CLASS)?.to_bytes().to_vec());
    sapi::install::<S>(php, library, first_class);
    reset_signals(php);
    // SAFETY: no request is running. The descriptors were passed for this alone, and the set is initialised before use.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"phasync-master".as_ptr());
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGCHLD);
        libc::sigprocmask(libc::SIG_SETMASK, &set, std::ptr::null_mut());
        let deaths = libc::signalfd(-1, &set, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC);
        (deaths >= 0).then(|| [given[0], given[1], deaths].map(|fd| OwnedFd::from_raw_fd(fd)))
    }
}

/// Returns None in the child.
pub fn fork(_: &mut Php) -> io::Result<Option<Pid>> {
    // SAFETY: a master has started no thread of the extension's.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

/// Makes a master's new child a process of the pool.
pub fn become_process(_: &mut Php, user: libc::uid_t, group: libc::gid_t) -> io::Result<()> {
    Mask::of(std::iter::empty()).apply();
    // SAFETY: the process has one thread, so the entry of getpwuid() stays as it is.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"phasync-page".as_ptr());
        if (libc::geteuid(), libc::getegid()) == (user, group) {
            return Ok(());
        }
        let status = match libc::getpwuid(user).as_ref() {
            Some(entry) => {
                for (name, value) in [(c"USER", entry.pw_name), (c"LOGNAME", entry.pw_name), (c"HOME", entry.pw_dir)] {
                    libc::setenv(name.as_ptr(), value, 1);
                }
                libc::initgroups(entry.pw_name, group)
            }
            None => libc::setgroups(1, &group),
        };
        if status != 0 || libc::setgid(group) != 0 || libc::setuid(user) != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Between requests. With `shuts_down`, persistent connections say goodbye and agents send what they have.
pub fn exit(_: &mut Php, shuts_down: bool) -> ! {
    if shuts_down {
        // SAFETY: no request is running, and nothing of PHP's is used afterwards.
        unsafe { php_module_shutdown() };
    }
    crate::sys::process::exit_at_once()
}

/// What PHP was started with.
pub struct Options {
    pub binary: Vec<u8>,
    pub ini_path: Option<Vec<u8>>,
    pub ignores_ini: bool,
    pub definitions: Vec<u8>,
}

pub fn options(_: &Php) -> Options {
    // SAFETY: each is null or a C string that lasts as long as PHP runs.
    unsafe {
        let ini_path = sapi_module.php_ini_path_override;
        Options {
            binary: c_text(core_globals.php_binary).into(),
            ini_path: (!ini_path.is_null()).then(|| c_text(ini_path).into()),
            ignores_ini: sapi_module.php_ini_ignore != 0,
            definitions: c_text(sapi_module.ini_entries).into(),
        }
    }
}

/// Starts a program that has `sockets` under `numbers`, and no other descriptor beyond the standard three.
pub fn spawn(mut command: Command, sockets: [BorrowedFd; 2], numbers: [RawFd; 2]) -> io::Result<Child> {
    let above = numbers[0].max(numbers[1]) + 1;
    let copies =
        [rustix::io::fcntl_dupfd_cloexec(sockets[0], above)?, rustix::io::fcntl_dupfd_cloexec(sockets[1], above)?];
    let open = descriptor::all();
    // SAFETY: between fork and exec, it only makes system calls.
    unsafe {
        command.pre_exec(move || {
            for fd in open.iter().filter(|fd| **fd > libc::STDERR_FILENO) {
                libc::fcntl(*fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            for (copy, number) in copies.iter().zip(numbers) {
                if libc::dup2(copy.as_raw_fd(), number) < 0 {
                    return Err(io::Error::last_os_error());
                }
            }
            Ok(())
        });
    }
    command.spawn()
}

/// Returns true if this request has changed `open_basedir`.
pub fn has_own_basedir(php: &Php) -> bool {
    // SAFETY: the entry is live.
    raw::setting(php, "open_basedir").is_some_and(|entry| unsafe { (*entry).modified } != 0)
}

pub fn stream(_: &Php, socket: OwnedFd) -> Zval {
    let mut result = Zval::new();
    // SAFETY: the descriptor is given away.
    unsafe { phasync_pool_stream(socket.into_raw_fd(), &mut result) };
    result
}

pub fn socket_argument<'a>(php: &'a Php, call: Call<'a>, number: u32) -> Result<BorrowedFd<'a>> {
    match call.stream(php, number).and_then(|stream| stream.socket()).filter(|fd| *fd >= 0) {
        // SAFETY: the stream stays open while `Php` is borrowed.
        Some(fd) => Ok(unsafe { BorrowedFd::borrow_raw(fd) }),
        None => Err(call.wrong_type(number, "a socket")),
    }
}

/// The names of the extensions whose state for a request is where no realm can swap it.
pub fn unshareable_extensions(php: &Php) -> Vec<Vec<u8>> {
    // SAFETY: an extension of the engine starts with its name, and the table holds pointers to modules.
    unsafe {
        let of_engine = raw::list_items::<*const c_char>(&raw const zend_extensions).map(|name| c_text(*name));
        let release = raw::bytes(raw::constant(php, "PHP_VERSION").as_ref().value.str_);
        // A module that works at a request's start or end and has no globals has that state in statics of its own.
        let has_statics = |module: &&ffi::zend_module_entry| {
            let has_request_state = module.request_startup_func.is_some() || module.request_shutdown_func.is_some();
            has_request_state && module.globals_size == 0 && c_text(module.version) != release
        };
        let modules = raw::values(&raw const module_registry).map(|module| &*module.value.ptr.cast());
        let all = of_engine.chain(modules.filter(has_statics).map(|module| c_text(module.name)));
        all.filter(|name| *name != b"Zend OPcache" && *name != module::NAME.as_bytes()).map(Vec::from).collect()
    }
}
