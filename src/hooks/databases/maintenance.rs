//! The function `phasync\ext\maintain_connections()`, in which a coroutine of each server stays for as long as that runs.

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use super::pool;
use crate::engine::{Call, Php, Result, exception, handler};
use crate::hooks::libc::manager::WaitError;
use crate::hooks::libc::{Hooked, owner};
use crate::hooks::{processes, wait};

pub fn function() -> FunctionBuilder<'static> {
    FunctionBuilder::new("phasync\\ext\\maintain_connections", handler!(maintain_connections)).returns(
        DataType::Void,
        false,
        false,
    )
}

fn maintain_connections(php: &mut Php, _: Call) -> Result {
    pool::start(php);
    processes::IS_WORKER.set(php, true);
    Hooked::on(php, |hooked| {
        loop {
            owner::release_ended(hooked.php);
            let deadline = pool::maintain(hooked.php).and_then(wait::deadline_after);
            let waited = wait::descriptors_or_waker(hooked, &[], deadline, owner::set_releaser);
            if matches!(waited, Err(WaitError::Block | WaitError::Abort)) {
                return Some(());
            }
        }
    });
    pool::stop(php);
    exception::check()
}
