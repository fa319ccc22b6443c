//! The cases of the library's enums that the server's methods return. The library hands them over by name.

use crate::engine::data::Data;
use crate::engine::{Call, Object, Php, Result};

pub struct IoStatus {
    pub ok: Object,
    pub would_block: Object,
    pub end: Object,
    pub gone: Object,
}

pub struct ServerEvent {
    pub ready: Object,
    pub gone: Object,
    pub timeout: Object,
    pub notice: Object,
}

impl IoStatus {
    pub fn argument(php: &Php, call: Call, number: u32) -> Result<Self> {
        let case = |name| case(php, call, number, name);
        Ok(Self { ok: case("Ok")?, would_block: case("WouldBlock")?, end: case("End")?, gone: case("Gone")? })
    }
}

impl ServerEvent {
    pub fn argument(php: &Php, call: Call, number: u32) -> Result<Self> {
        let case = |name| case(php, call, number, name);
        Ok(Self { ready: case("Ready")?, gone: case("Gone")?, timeout: case("Timeout")?, notice: case("Notice")? })
    }
}

fn case(php: &Php, call: Call, number: u32, name: &str) -> Result<Object> {
    let mut entries = super::arguments::array(php, call, number)?;
    let index = entries.position(|(key, _)| matches!(key, Data::Bytes(key) if key == name.as_bytes()));
    let found = index.and_then(|index| call.array(number)?.objects().nth(index));
    found.ok_or_else(|| call.wrong_type(number, "the cases of an enum of this release's library"))
}
