//! The engine boundary. Everything that touches PHP's memory is here, behind safe wrappers.
//!
//! A call into PHP may suspend the Fiber, free anything, or end in a fatal error, which is a `longjmp`.
//! Each takes `&mut Php`. What does not survive one borrows `&Php`, as a `Stream` and the extension's
//! state do. A `Frame` or `Call` lasts for the callback that gave it, and only its id can be kept.
//!
//! The compiler cannot see one way into PHP: dropping an `Object`, `Closure`, `Array` or `Value` may
//! run a destructor.

mod array;
pub mod aside;
pub mod ast;
pub mod autoload;
pub mod bailout;
mod call;
pub mod callable;
pub mod census;
pub mod code;
pub mod connection;
pub mod connection_hooks;
pub mod constants;
mod copies;
pub mod cursors;
pub mod cycles;
pub mod data;
pub mod defaults;
pub mod directory;
pub mod due;
pub mod entry;
pub mod every_call;
pub mod exception;
pub mod fatal;
pub mod fiber;
pub mod frame;
pub mod held;
pub mod includes;
pub mod inheritance;
pub mod inherited;
pub mod ini;
pub mod interrupt;
pub mod libcurl;
pub mod loading;
mod locals;
pub mod marks;
pub mod module;
mod object;
pub mod output;
pub mod overlay;
pub mod persistent;
mod php;
mod raw;
pub mod record;
pub mod rewrite;
pub mod running;
pub mod sapi;
pub mod scripts;
pub mod servers;
pub mod settings;
pub mod stand_in;
pub mod static_tables;
pub mod statics;
pub mod stream;
pub mod stream_hooks;
pub mod switch;
pub mod table;
pub mod trace;
pub mod unwind;
pub mod value;
pub mod variables;
pub mod wrap;

pub use array::{Array, Selectable};
pub use call::Call;
pub(crate) use call::handler;
pub use exception::{Result, Thrown};
pub use object::{Class, Closure, Native, Object};
pub use php::{Global, Php};
