//! Refuses a session to a server's handler. Outside a page PHP has one, which every visitor would then share.

use super::record;
use crate::engine::Php;
use crate::engine::exception::{Kind, throw};
use crate::engine::wrap::{Function, Wrapped};
use crate::{hooks, server};

pub fn install(php: &Php) {
    if let Some(function) = Function::named(php, "session_start") {
        function.rewrap(php, start);
    }
}

fn start(php: &mut Php, wrapped: Wrapped) {
    if record::current(php).is_some() || !server::is_serving(php) {
        return hooks::around(php, wrapped);
    }
    _ = throw(
        php,
        Kind::Logic,
        "session_start() outside a page would give all visitors one session. Run this code with Handler::classic()",
    );
}
