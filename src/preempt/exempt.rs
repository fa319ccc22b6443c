//! The setting `phasync.no_preempt`: code that counts as `#[Uninterruptible]` by its name.

use std::cell::RefCell;

use crate::engine::Php;
use crate::engine::frame::Frame;
use crate::runtime::state;

state! {
    /// Without a backslash at either end.
    #[until(ProcessEnd)]
    static NAMESPACES: RefCell<Vec<String>> = RefCell::new(Vec::new());
}

pub fn configure(php: &Php, value: &str) -> Result<(), String> {
    // Quotes in php.ini or a shell leave one backslash or two.
    let tidy = |name: &str| name.trim_matches(['\\', '*']).replace("\\\\", "\\");
    let names: Vec<String> = value.split([',', ' ']).map(tidy).filter(|name| !name.is_empty()).collect();
    let is_name = |name: &&String| name.chars().all(|letter| letter.is_alphanumeric() || "_\\".contains(letter));
    if let Some(wrong) = names.iter().find(|name| !is_name(name)) {
        return Err(format!(
            "does not know \"{wrong}\": it takes namespaces, such as Monolog\\Handler, with commas between"
        ));
    }
    NAMESPACES.replace(php, names);
    Ok(())
}

pub fn covers(php: &Php, frame: Frame) -> bool {
    let namespaces = NAMESPACES.borrow(php);
    if namespaces.is_empty() {
        return false;
    }
    // From PHP 8.4, a closure is named after the function that it is in.
    let mut name = if frame.class_name().is_empty() { frame.name() } else { frame.class_name() };
    while let Some(inner) = name.strip_prefix(b"{closure:") {
        name = inner;
    }
    namespaces.iter().any(|namespace| {
        name.split_at_checked(namespace.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(namespace.as_bytes()) && matches!(rest, [] | [b'\\', ..])
        })
    })
}
