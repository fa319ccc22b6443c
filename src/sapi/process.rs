//! What belongs to the process, and that a request sees as its own: the working directory and the environment.

use std::cell::RefCell;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use super::record::{self, Request};
use crate::engine::exception::{Kind, throw_for_argument};
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, directory};
use crate::runtime::state;
use crate::sys::environment::Environment;

state! {
    /// The worker's working directory, and the process's. None until they are needed.
    #[until(RequestEnd)]
    static DIRECTORIES: RefCell<Option<[Rc<[u8]>; 2]>> = RefCell::new(None);
}

pub fn install(php: &Php) {
    wrap_each(php, &[("chdir", chdir), ("putenv", putenv)]);
}

fn present() -> Rc<[u8]> {
    std::env::current_dir().unwrap_or_default().as_os_str().as_bytes().into()
}

fn known(php: &Php) -> [Rc<[u8]>; 2] {
    DIRECTORIES.borrow_mut(php).get_or_insert_with(|| [present(), present()]).clone()
}

/// Moves to the directory of `request`, or to the worker's.
#[inline]
pub fn follow(php: &Php, request: Option<&Request>) {
    let own = request.and_then(|request| request.directory.borrow().clone());
    if own.is_some() || DIRECTORIES.borrow(php).is_some() {
        let [of_worker, of_process] = known(php);
        let wanted = own.unwrap_or(of_worker.clone());
        if wanted != of_process {
            DIRECTORIES.replace(php, Some([of_worker, wanted.clone()]));
            directory::change(php, &wanted);
        }
    }
}

fn chdir(php: &mut Php, wrapped: Wrapped) {
    let request = record::current(php);
    let before = (request.is_some() || DIRECTORIES.borrow(php).is_some()).then(|| known(php));
    wrapped.proceed(php);
    if let Some([of_worker, _]) = before.filter(|_| !directory::is_changing(php)) {
        let now = present();
        DIRECTORIES.replace(php, Some([if request.is_some() { of_worker } else { now.clone() }, now.clone()]));
        if let Some(request) = request {
            request.directory.replace(Some(now));
        }
    }
}

fn putenv(php: &mut Php, mut wrapped: Wrapped) {
    let Some(request) = record::current(php).filter(|_| wrapped.call.count() == 1) else { return wrapped.proceed(php) };
    let Ok(argument) = wrapped.call.text(php, 1) else { return };
    let text = argument.split(|byte| *byte == 0).next().filter(|text| text.first().is_some_and(|first| *first != b'='));
    match text.and_then(|text| CString::new(text).ok()) {
        Some(setting) => {
            request.environment.borrow_mut().get_or_insert_with(Environment::enter).put(setting);
            wrapped.result().set_bool(true);
        }
        None => _ = throw_for_argument(php, Kind::Value, 1, "must have a valid syntax"),
    }
}
