//! The access to PHP's engine that several features share: values, calls, frames, streams, Fibers and the `Php` token.
//! What only one feature needs is in that feature's `raw.rs` or `raw/`.
//!
//! A call into PHP may suspend the Fiber, free anything, or end in a fatal error, which is a `longjmp`.
//! Each takes `&mut Php`. What does not survive one borrows `&Php`, as a `Stream` and the extension's
//! state do. A `Frame` or `Call` lasts for the callback that gave it, and only its id can be kept.
//!
//! The compiler cannot see one way into PHP: dropping an `Object`, `Closure`, `Array` or `Value` may
//! run a destructor. docs/architecture.md lists the other rules that it does not check.

mod array;
pub mod aside;
pub mod ast;
pub mod autoload;
pub mod bailout;
pub mod bottom;
mod call;
pub mod callable;
pub mod census;
pub mod code;
pub mod context;
mod copies;
pub mod data;
pub mod directory;
pub mod entry;
pub mod exception;
pub mod fiber;
pub mod foreign;
pub mod frame;
pub mod hash;
pub mod includes;
pub mod interrupt;
pub mod members;
pub mod module;
mod native;
mod object;
mod observer;
pub mod output;
mod php;
pub mod presence;
mod quiet;
pub mod raw;
pub mod record;
pub mod running;
pub mod sapi;
pub mod settings;
pub mod stream;
pub mod stream_hooks;
pub mod switch;
pub mod table;
pub mod trace;
pub mod unwind;
pub mod value;
pub mod wrap;

pub use array::{Array, Selectable};
pub use call::Call;
pub(crate) use call::handler;
pub use copies::Text;
pub use exception::{Result, Thrown};
pub use native::Native;
pub use object::{Class, Closure, Object};
pub use php::{Global, Php};
pub use quiet::quietly;
