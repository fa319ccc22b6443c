//! Lets a script run again and again in one worker, each time as if in a new process.
//!
//! Functions and classes stay declared. So `files` compiles a file once and reruns its body, `declarations` passes over
//! what the same line has declared before, and `constants` gives each request its own. `rewrite` has the compiled
//! code ask them. What an autoloader loads is loaded once, for all requests.

mod constants;
mod declarations;
mod files;
mod rewrite;
mod updates;

pub use constants::{CURE, remembers};
pub use declarations::declares;
pub use files::{configure, find_changed};
pub use rewrite::rewrite;
pub use updates::protect;

use super::record::{Request, Script};
use crate::zend::scripts::Included;
use crate::zend::{Php, includes};

pub fn install(php: &Php) {
    includes::provide(php, |php, wanted| {
        let inclusion = files::provide(php, wanted);
        if inclusion.is_none() {
            updates::before_compile(php);
        }
        inclusion
    });
    files::install(php);
    constants::install(php);
    declarations::install(php);
}

pub fn new(php: &Php) -> Script {
    Script { included: Included::new(php), constants: Vec::new(), declared: Default::default() }
}

#[inline]
pub fn enter(php: &Php, request: &Request) {
    if let Some(mut script) = request.script.as_ref().map(|script| script.borrow_mut()) {
        script.included.exchange(php);
        constants::enter(php, &mut script);
    }
}

#[inline]
pub fn leave(php: &Php, request: &Request) {
    if let Some(mut script) = request.script.as_ref().map(|script| script.borrow_mut()) {
        constants::leave(php, &mut script);
        script.included.exchange(php);
    }
}
