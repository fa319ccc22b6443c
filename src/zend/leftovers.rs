//! What code can leave behind in the engine for whatever runs next on the same Fiber.

use super::fiber;
use super::php::Php;
use super::raw::globals;

unsafe extern "C" {
    safe fn phasync_fiber_holders() -> i32;
}

pub struct Marks {
    pub output_buffers: usize,
    pub error_handlers: i32,
    pub error_reporting: i32,
    /// Changes if somebody keeps the Fiber, or something under it in a WeakMap.
    pub fiber_holders: i32,
}

#[inline]
pub fn marks(_: &Php) -> Marks {
    // SAFETY: plain fields, read on PHP's thread.
    let (error_handlers, error_reporting) =
        unsafe { ((*globals()).user_error_handlers.top, (*globals()).error_reporting) };
    Marks {
        output_buffers: fiber::output_level(),
        error_handlers,
        error_reporting,
        fiber_holders: phasync_fiber_holders(),
    }
}
