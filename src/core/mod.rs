//! The native twin of the library's `PhpCore`: the ready queue, timers, slots and the switch.

mod channel;
mod class;
mod layout;
mod loads;
mod queues;
mod scheduler;
mod spawner;
mod timers;

pub use channel::register_channel;
pub use scheduler::Core;

pub fn declare() -> ext_php_rs::error::Result<()> {
    class::declare()?;
    spawner::declare()?;
    channel::declare()
}
