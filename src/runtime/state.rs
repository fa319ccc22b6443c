//! How state is declared. Each piece says when it ends, and `lifecycle` sees to that.
//!
//! ```text
//! state! {
//!     /// What it is.
//!     #[until(RequestEnd, Fork)]
//!     static WAITERS: RefCell<Vec<Waker>> = RefCell::new(Vec::new());
//! }
//! WAITERS.borrow_mut(php).push(waker);
//! ```
//!
//! | until | then |
//! |---|---|
//! | `ProcessEnd` | Nothing. If it holds PHP values, an `on!` must empty it |
//! | `RequestEnd` | It is dropped, and starts again. It may hold the PHP values of `engine`, but no bare `Zval` |
//! | `Fork` | In the child it is leaked, since threads that are gone may share it, and starts again |
//!
//! The result is a plain static: an `engine::Global` of a `Cell` or a `RefCell`. A borrow of it also borrows `Php`,
//! so none lasts across a call into PHP. What other threads read is an atomic, and lasts as long as the process.

macro_rules! state {
    ($($(#[doc = $doc:literal])* #[until($($end:ident),+)] $access:vis static $name:ident: $type:ty = $initial:expr;)+) => {$(
        $(#[doc = $doc])*
        $access static $name: $crate::engine::Global<$type> = $crate::engine::Global::new($initial);
        $($crate::runtime::state!(@$end |php| $name.replace(php, <$type>::into_inner($initial)));)+
    )+};
    (@ProcessEnd |$php:ident| $replace:expr) => {};
    (@RequestEnd |$php:ident| $replace:expr) => {
        $crate::runtime::on!(Reset, |$php| _ = $replace);
    };
    (@Fork |$php:ident| $replace:expr) => {
        $crate::runtime::on!(InChild, |$php| $crate::sys::memory::leak($replace));
    };
}
pub(crate) use state;

/// Has a function called at each `lifecycle::Event` of a kind: for work that a reset does not do.
macro_rules! on {
    ($event:ident, $action:expr) => {
        $crate::sys::at_load! {
            use $crate::runtime::lifecycle::{Event, Listener};
            static LISTENER: Listener = Listener::new(Event::$event($action));
            LISTENER.register();
        }
    };
}
pub(crate) use on;
