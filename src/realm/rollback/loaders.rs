//! Whether a request's autoloaders are still the boot's. The library judges, and is asked again only after a change.

use std::cell::RefCell;

use super::raw::graph::Properties;
use crate::engine::callable::Callable;
use crate::engine::value::Value;
use crate::engine::{Php, Result, fiber};
use crate::isolate::{self, Autoloaders};

pub struct Loaders {
    /// Gives a text if the request has changed them.
    change: Callable,
    /// Those whose properties say where a class is.
    objects: Vec<Value>,
    last: RefCell<Option<Verdict>>,
}

struct Verdict {
    list: Autoloaders,
    properties: Properties,
    are_unchanged: bool,
}

impl Loaders {
    pub fn new(change: Callable, objects: Vec<Value>) -> Self {
        Self { change, objects, last: RefCell::new(None) }
    }

    fn change(&self, php: &mut Php) -> Result<Option<String>> {
        fiber::without_switches(php, |php| self.change.give(php, &mut [])).map(|change| change.string())
    }

    pub fn are_unchanged(&self, php: &mut Php) -> bool {
        let holds = |last: &&Verdict| last.list.is_running(php) && last.properties.are_unchanged(php);
        if let Some(last) = self.last.borrow().as_ref().filter(holds) {
            return last.are_unchanged;
        }
        let are_unchanged = matches!(self.change(php), Ok(None));
        let (list, properties) = (isolate::autoloaders(php), Properties::of(php, &self.objects));
        drop(self.last.replace(Some(Verdict { list, properties, are_unchanged })));
        are_unchanged
    }

    /// For the end of a request. The error says what has changed.
    pub fn settle(&self, php: &mut Php) -> std::result::Result<(), String> {
        let are_unchanged = self.are_unchanged(php);
        drop(self.last.take());
        if are_unchanged { Ok(()) } else { Err(self.change(php).ok().flatten().unwrap_or_default()) }
    }
}
