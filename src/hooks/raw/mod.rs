//! The hooks' access to the engine's memory and to other modules' objects, and in `redirect` what their entry points share.

pub mod connection;
pub mod connection_hooks;
pub mod every_call;
pub mod held;
pub mod imap;
pub mod libcurl;
pub mod persistent;
pub mod redirect;
pub mod synthetic_call;

/// Declares a static with functions of a library that another extension links to. It is None unless all are loaded.
/// Each has the signature that the library's header gives it.
macro_rules! library {
    ($access:vis static $library:ident: $type:ident; $($(#[$doc:meta])* $field:ident: $name:literal $signature:ty,)+) => {
        $access struct $type {
            $($(#[$doc])* $access $field: $signature,)+
        }

        $access static $library: std::sync::LazyLock<Option<$type>> = std::sync::LazyLock::new(|| {
            // SAFETY: each field has the signature of its function.
            unsafe { Some($type { $($field: $crate::sys::imports::find($name)?,)+ }) }
        });
    };
}
pub(super) use library;
