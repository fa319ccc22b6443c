//! The text domains of libc's gettext.

use std::ffi::{CStr, CString, c_char};
use std::ptr::null;

unsafe extern "C" {
    fn textdomain(domain: *const c_char) -> *const c_char;
    fn bindtextdomain(domain: *const c_char, folder: *const c_char) -> *const c_char;
    fn bind_textdomain_codeset(domain: *const c_char, codeset: *const c_char) -> *const c_char;
}

#[derive(Clone, PartialEq)]
struct Binding {
    domain: CString,
    folder: Option<CString>,
    codeset: Option<CString>,
}

/// The default domain, and those that have been bound.
#[derive(Clone, Default)]
pub struct Domains {
    default: Option<CString>,
    bindings: Vec<Binding>,
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned(text: *const c_char) -> Option<CString> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.into())
}

impl Domains {
    pub const fn new() -> Self {
        Self { default: None, bindings: Vec::new() }
    }

    /// Notes libc's default domain, and its binding of `domain`.
    pub fn read(&mut self, domain: &[u8]) {
        // SAFETY: with null, each only gives its setting, which is null or a C string.
        unsafe {
            self.default = owned(textdomain(null()));
            let Some(domain) = CString::new(domain).ok().filter(|domain| !domain.is_empty()) else { return };
            let folder = owned(bindtextdomain(domain.as_ptr(), null()));
            let codeset = owned(bind_textdomain_codeset(domain.as_ptr(), null()));
            self.bindings.retain(|binding| binding.domain != domain);
            self.bindings.push(Binding { domain, folder, codeset });
        }
    }
}

/// Gives libc `wanted` in the place of `present`. libc cannot unbind a codeset, so that stays until another is bound.
pub fn replace(present: &mut Domains, wanted: &Domains) {
    // SAFETY: each takes C strings, which it copies, or null for no change.
    unsafe {
        let unbound = bindtextdomain(c"phasync: never bound".as_ptr(), null());
        for stale in present.bindings.iter().filter(|old| wanted.bindings.iter().all(|new| new.domain != old.domain)) {
            bindtextdomain(stale.domain.as_ptr(), unbound);
        }
        for Binding { domain, folder, codeset } in wanted.bindings.iter().filter(|new| !present.bindings.contains(new))
        {
            bindtextdomain(domain.as_ptr(), folder.as_deref().map_or(unbound, CStr::as_ptr));
            bind_textdomain_codeset(domain.as_ptr(), codeset.as_deref().map_or(null(), CStr::as_ptr));
        }
        // This also empties glibc's cache of translations, whose key lacks the variable LANGUAGE.
        textdomain(wanted.default.as_deref().unwrap_or(c"messages").as_ptr());
    }
    present.clone_from(wanted);
}
