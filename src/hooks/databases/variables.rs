//! `phasync\ext\coroutine_variables()`: gives a coroutine its own values of variables that others share.
//!
//! A database library may keep its connection and its depth of transactions in one object that is injected everywhere.
//! Each switch into the coroutine puts that coroutine's values there, and each switch out of it takes them away again.

use std::cell::RefCell;
use std::rc::Rc;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::raw::references::Reference;
use crate::engine::fiber::{self, Context, Switch};
use crate::engine::{Call, Php, Result, handler};
use crate::hooks::libc::owner;
use crate::runtime::state;

/// Each pair is a variable, and the cell in which the coroutine's part waits while others run.
struct Variables {
    page: i64,
    /// The cell has the coroutine's value.
    replaced: Vec<[Reference; 2]>,
    /// The cell has what the coroutine has added to the integer that it would see otherwise.
    offset: Vec<[Reference; 2]>,
}

state! {
    /// A Fiber starts with those of the one that starts it.
    #[until(RequestEnd)]
    static BY_FIBER: RefCell<FxHashMap<Context, Rc<Variables>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

impl Variables {
    fn enter(&self, php: &Php) {
        for [variable, cell] in &self.replaced {
            variable.swap(php, cell);
        }
        for [variable, cell] in &self.offset {
            if let Some((base, offset)) = variable.int(php).zip(cell.int(php)) {
                variable.set_int(php, base.wrapping_add(offset));
                cell.set_int(php, base);
            }
        }
    }

    fn leave(&self, php: &Php) {
        for [variable, cell] in self.offset.iter().rev() {
            if let Some((sum, base)) = variable.int(php).zip(cell.int(php)) {
                variable.set_int(php, base);
                cell.set_int(php, sum.wrapping_sub(base));
            }
        }
        for [variable, cell] in self.replaced.iter().rev() {
            variable.swap(php, cell);
        }
    }
}

pub fn function() -> FunctionBuilder<'static> {
    FunctionBuilder::new("phasync\\ext\\coroutine_variables", handler!(coroutine_variables))
        .arg(Arg::new("replaced", DataType::Array))
        .arg(Arg::new("offset", DataType::Array))
        .returns(DataType::Void, false, false)
}

fn coroutine_variables(php: &mut Php, call: Call) -> Result {
    let pairs = |number| {
        let pairs = call.array(number).and_then(|list| Reference::pairs(&list));
        pairs.ok_or_else(|| call.wrong_type(number, "a list of references"))
    };
    let variables = Variables { page: owner::page(php), replaced: pairs(1)?, offset: pairs(2)? };
    let before = BY_FIBER.borrow_mut(php).remove(&fiber::current());
    if let Some(before) = &before {
        before.leave(php);
    }
    if !variables.replaced.is_empty() || !variables.offset.is_empty() {
        variables.enter(php);
        BY_FIBER.borrow_mut(php).insert(fiber::current(), Rc::new(variables));
    }
    Ok(())
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    if !BY_FIBER.borrow(php).is_empty() {
        exchange(php, switch);
    }
}

fn exchange(php: &Php, switch: &Switch) {
    let mut all = BY_FIBER.borrow_mut(php);
    if let Some(variables) = all.get(&switch.from).cloned() {
        variables.leave(php);
        if switch.from_has_ended {
            all.remove(&switch.from);
            if let Some(last) = Rc::into_inner(variables) {
                owner::drop_later(php, last.page, last);
            }
        } else if switch.is_start() && !switch.is_to_collector() {
            all.insert(switch.to(), variables);
        }
    }
    if let Some(variables) = all.get(&switch.to()) {
        variables.enter(php);
    }
}

/// Forgets those of the page's Fibers that will never end, as after a fatal error.
pub fn end_page(php: &mut Php) {
    let page = owner::page(php);
    let left: Vec<_> = BY_FIBER.borrow_mut(php).extract_if(|_, variables| variables.page == page).collect();
    drop(left);
}
