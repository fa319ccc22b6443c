//! The descriptors that this process has open.

use std::os::fd::RawFd;

/// None of them where /proc is not mounted.
pub fn open() -> Vec<RawFd> {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// The path under which `fd` was opened, or the kernel's name for it.
pub fn name(fd: RawFd) -> Option<String> {
    Some(std::fs::read_link(format!("/proc/self/fd/{fd}")).ok()?.to_string_lossy().into_owned())
}
