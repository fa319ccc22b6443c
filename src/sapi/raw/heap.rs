//! The size and the limit of PHP's heap.

use ext_php_rs::ffi;

use crate::engine::Php;

unsafe extern "C" {
    safe fn zend_memory_usage(real: bool) -> usize;
    safe fn zend_memory_peak_usage(real: bool) -> usize;
    safe fn zend_memory_reset_peak_usage();
}

/// The bytes of PHP's heap that are in use.
#[inline]
pub fn in_use(_: &Php) -> usize {
    zend_memory_usage(false)
}

/// The most of those since `reset_peak`.
#[inline]
pub fn peak(_: &Php) -> usize {
    zend_memory_peak_usage(false)
}

#[inline]
pub fn reset_peak(_: &Php) {
    zend_memory_reset_peak_usage();
}

/// Returns the bytes that PHP's heap has from the system, which are what its limit counts.
#[inline]
pub fn held(_: &Php) -> usize {
    zend_memory_usage(true)
}

/// PHP refuses less than it holds.
#[inline]
pub fn set_limit(_: &Php, limit: usize) {
    // SAFETY: sets a plain field, on PHP's thread.
    unsafe { ffi::zend_set_memory_limit(limit) };
}

#[inline]
pub fn configured_limit(_: &Php) -> usize {
    // SAFETY: read on PHP's thread.
    unsafe { ffi::core_globals.memory_limit as usize }
}
