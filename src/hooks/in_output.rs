//! A wait from inside PHP's output layer, for a client that is behind.

use super::guard::parked;
use super::libc::{Hooked, rule};
use crate::engine::frame::Frame;
use crate::engine::{Php, Result, running};
use crate::reactor::WRITE;

/// They hold nothing of the program's while they write, unlike var_dump().
const PLAIN_WRITERS: [&[u8]; 7] =
    [b"flush", b"ob_flush", b"ob_end_flush", b"ob_get_flush", b"printf", b"vprintf", b"fastcgi_finish_request"];

/// Runs `wait` if the running function may park, and says whether it did. An exception may be pending then.
pub fn wait_in_output(php: &mut Php, wait: impl FnOnce(&mut Php) -> Result) -> bool {
    let mut wait = Some(wait);
    let mut run = |php: &mut Php| wait.take().map_or(Ok(()), |wait| running::from_c(php, wait));
    let in_hook = Hooked::on(php, |hooked| Some(_ = parked(hooked, None, |php, _| run(php).map(|()| Ok(WRITE)))));
    if in_hook.is_none() {
        Frame::with_current(php, |php, top| {
            let is_plain = !top.is_internal() || PLAIN_WRITERS.contains(&top.name());
            if is_plain && running::is_coroutine() && rule::may_park(php, top) {
                _ = run(php);
            }
        });
    }
    wait.is_none()
}
