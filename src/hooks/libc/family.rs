//! The families of calls, and the setting `phasync.disable_hooks`.

use std::cell::Cell;

use super::obstacle::Obstacle;
use crate::engine::{Php, settings};
use crate::runtime::state;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Sleep,
    Sockets,
    Select,
    Dns,
    Processes,
    Files,
    Curl,
    Databases,
    Computing,
}

/// In the order of `Family`.
const NAMES: [&str; 9] = ["sleep", "sockets", "select", "dns", "processes", "files", "curl", "databases", "computing"];

state! {
    /// A bit for each `Family`. The engine restores a setting itself.
    #[until(ProcessEnd)]
    static DISABLED: Cell<u16> = Cell::new(0);
}

impl Family {
    #[inline]
    pub fn is_enabled(self, php: &Php) -> bool {
        let is_enabled = DISABLED.get(php) & 1 << self as u8 == 0;
        if !is_enabled {
            Obstacle::Disabled.note(php);
        }
        is_enabled
    }
}

pub fn configure(php: &Php, value: &str) -> Result<(), String> {
    let mut disabled = 0;
    for name in value.split([',', ' ']) {
        disabled |= match (NAMES.iter().position(|family| *family == name), settings::as_switch(name)) {
            (Some(index), _) => 1 << index,
            (None, Some(false)) => 0,
            (None, Some(true)) => u16::MAX,
            (None, None) if name == "all" => u16::MAX,
            (None, None) => {
                return Err(format!("does not know \"{name}\": it takes all, or any of {}", NAMES.join(", ")));
            }
        };
    }
    DISABLED.set(php, disabled);
    Ok(())
}

pub fn describe(php: &Php) -> String {
    let active = NAMES.iter().enumerate().filter(|(index, _)| DISABLED.get(php) & 1 << index == 0);
    let active: Vec<&str> = active.map(|(_, name)| *name).collect();
    if active.is_empty() { "none".into() } else { active.join(", ") }
}
