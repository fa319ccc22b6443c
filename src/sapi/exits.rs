//! Has compiled code tell the request before it exits. Until PHP 8.4 `exit` is an opcode, and a hook on one turns the JIT off.

use crate::engine::Php;
use crate::engine::ast::{Kind, Node};

pub fn announce(_: &Php, root: Node) {
    wrap_exits(root);
}

fn wrap_exits(node: Node) {
    let name = node.child(0).filter(|_| node.kind() == Kind::Call);
    // The text of a failed assertion is made from its tree.
    let is_assert =
        |name: &[u8]| name.rsplit(|byte| *byte == b'\\').next().is_some_and(|it| it.eq_ignore_ascii_case(b"assert"));
    if name.is_some_and(|name| name.text().is_some_and(is_assert)) {
        return;
    }
    for child in node.children() {
        wrap_exits(child);
    }
    node.pass_exit_status_through(c"phasync\\ext\\exiting");
}
