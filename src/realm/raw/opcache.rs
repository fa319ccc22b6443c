//! Two of OPcache's globals. It installs no header, but its settings say where those are.

use std::ptr::NonNull;

use crate::engine::raw::global_of_setting;
use crate::engine::{Php, sapi};

/// `accelerator_enabled`, which a request clears by turning `opcache.enable` off. It is the second flag after that.
pub fn flag_of_request(php: &Php) -> Option<NonNull<u8>> {
    NonNull::new(global_of_setting::<u8>(php, "opcache.enable")?.wrapping_add(2))
}

/// `request_time`.
#[derive(Clone, Copy)]
pub struct Clock(*mut i64);

impl Clock {
    /// It is the first word after the settings that has the second at which PHP's request began. None if OPcache is off.
    pub fn find(php: &mut Php) -> Option<Self> {
        let (start, time) = (global_of_setting::<i64>(php, "opcache.file_update_protection")?, sapi::request_time(php));
        // SAFETY: the globals end with a buffer of 32 KiB, so these words are all within them.
        (0..256).map(|index| unsafe { start.add(index) }).find(|word| unsafe { word.read() == time }).map(Self)
    }

    pub fn set(self, _: &Php, time: i64) {
        // SAFETY: a plain field, written on PHP's thread.
        unsafe { self.0.write(time) };
    }
}
