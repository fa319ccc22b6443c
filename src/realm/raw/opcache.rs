//! Two of OPcache's globals. It installs no header, but its settings say where those are.

use std::ptr::NonNull;

use ext_php_rs::ffi::zend_ini_entry;

use crate::engine::raw::{find, globals};
use crate::engine::{Php, sapi};

/// The address that the handler of a setting writes to. None if there is no such setting.
pub fn place_of_setting(_: &Php, name: &str) -> Option<NonNull<u8>> {
    // SAFETY: the table holds pointers to entries.
    let entry = unsafe { find::<zend_ini_entry>((*globals()).ini_directives, name)?.as_ref() };
    NonNull::new(entry.mh_arg2.cast::<u8>()).map(|base| base.map_addr(|base| base.saturating_add(entry.mh_arg1.addr())))
}

/// `accelerator_enabled`, which a request clears by turning `opcache.enable` off. It is the second flag after that.
pub fn flag_of_request(php: &Php) -> Option<NonNull<u8>> {
    place_of_setting(php, "opcache.enable").map(|enabled| enabled.map_addr(|enabled| enabled.saturating_add(2)))
}

/// `request_time`.
#[derive(Clone, Copy)]
pub struct Clock(NonNull<i64>);

impl Clock {
    /// It is the first word after the settings that has the second at which PHP's request began. None if OPcache is off.
    pub fn find(php: &mut Php) -> Option<Self> {
        let (start, time) = (place_of_setting(php, "opcache.file_update_protection")?.cast(), sapi::request_time(php));
        // SAFETY: the globals end with a buffer of 32 KiB, so these words are all within them.
        (0..256).map(|index| unsafe { start.add(index) }).find(|word| unsafe { word.read() == time }).map(Self)
    }

    pub fn set(self, _: &Php, time: i64) {
        // SAFETY: a plain field, written on PHP's thread.
        unsafe { self.0.write(time) };
    }
}
