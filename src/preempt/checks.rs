//! Compiles a check into loops when a JIT is on.
//!
//! A trace tests the interrupt flag at the end of its loop, for free. But a call in the body tests
//! it first, where nothing can be done. So under the tracing JIT a small loop of plain arithmetic
//! is left as it is, and every other loop gets `DUE && checkpoint()`. Where the flag is not used, all do.
//!
//! LoopCode is never preempted, but a signal still raises the flag in it, and a fragile JIT then loses the
//! variables that it has in registers. It keeps none there in a function that looks one up by name.

use std::ffi::CStr;

use super::jit::{self, Engine};
use super::raw::due;
use crate::engine::ast::{Check, Kind, Node};

const CHECKPOINT: &CStr = c"phasync\\ext\\checkpoint";
/// In a longer loop the check costs next to nothing.
const MAX_NODES_UNCHECKED: usize = 120;
const CLASS_ATTRIBUTES: usize = 3;

pub fn add(script: Node) {
    if jit::engine() != Engine::Interpreter {
        Walk::default().visit(script);
    }
}

#[derive(Default)]
struct Walk {
    /// The labels of the present function, so far: a goto to one of them goes backward.
    labels: Vec<Vec<u8>>,
    /// Under `declare(ticks)` an added statement would tick.
    ticks: bool,
    in_loop_code: bool,
}

fn name_in(node: Node) -> Option<Vec<u8>> {
    node.child(0)?.text().map(<[u8]>::to_vec)
}

/// Returns true if a name under `node` is `word`, in any case and namespace.
fn mentions(node: Node, word: &str) -> bool {
    let is_word = |text: &[u8]| {
        text.rsplit(|byte| *byte == b'\\').next().is_some_and(|last| last.eq_ignore_ascii_case(word.as_bytes()))
    };
    node.text().is_some_and(is_word) || node.children().any(|child| mentions(child, word))
}

fn is_small_arithmetic(node: Node, budget: &mut usize) -> bool {
    node.children().all(|child| {
        *budget = budget.saturating_sub(1);
        *budget > 0 && child.kind() == Kind::Arithmetic && is_small_arithmetic(child, budget)
    })
}

/// `do { } while (false)`, which is no loop.
fn runs_once(do_while: Node) -> bool {
    let is_false = |condition: Node| {
        condition.kind() == Kind::Arithmetic
            && name_in(condition).is_some_and(|name| name.eq_ignore_ascii_case(b"false"))
    };
    do_while.child(1).is_some_and(|condition| condition.is_zero() || is_false(condition))
}

impl Walk {
    fn visit(&mut self, node: Node) {
        let kind = node.kind();
        match kind {
            // The text of a failed assertion is made from its tree.
            Kind::Call if node.child(0).is_some_and(|name| name.text().is_some() && mentions(name, "assert")) => return,
            Kind::Class => {
                let is_loop_code = node.child(CLASS_ATTRIBUTES).is_some_and(|all| mentions(all, "LoopCode"));
                let outer = std::mem::replace(&mut self.in_loop_code, is_loop_code);
                for child in node.children() {
                    self.visit(child);
                }
                self.in_loop_code = outer;
                return;
            }
            Kind::Function => {
                let outer = std::mem::take(&mut self.labels);
                for child in node.children() {
                    self.visit(child);
                }
                self.labels = outer;
                return;
            }
            Kind::Declare => self.ticks |= node.child(0).is_some_and(|directives| mentions(directives, "ticks")),
            Kind::Label => self.labels.extend(name_in(node)),
            _ => {}
        }
        let is_loop = match kind {
            Kind::Loop => true,
            Kind::DoWhile => !runs_once(node),
            Kind::Foreach => !self.ticks,
            Kind::Goto => !self.ticks && name_in(node).is_some_and(|label| self.labels.contains(&label)),
            _ => false,
        };
        let check = match jit::engine() {
            _ if !is_loop => None,
            Engine::FragileJit if self.in_loop_code => Some(Check::VariableLookup),
            _ if self.in_loop_code => None,
            Engine::TracingJit if kind != Kind::Goto && is_small_arithmetic(node, &mut { MAX_NODES_UNCHECKED }) => None,
            _ => Some(Check::Call(CHECKPOINT)),
        };
        for child in node.children() {
            self.visit(child);
        }
        if let Some(check) = check {
            node.add_check(due::NAME_IN_CODE, check);
        }
    }
}
