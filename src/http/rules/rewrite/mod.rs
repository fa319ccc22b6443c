//! mod_rewrite, as it works within a folder.

mod condition;
mod rule;
mod run;

pub use condition::Condition;
pub use rule::Rule;
pub use run::Run;
