//! The arguments that the server's calls have in common. None is converted, since that could run PHP code.

use crate::engine::data::{Data, Entries};
use crate::engine::exception::{Kind, throw};
use crate::engine::{Call, Php, Result, Thrown};
use crate::http::{Id, Invalid, Reply};

#[inline]
pub fn int(php: &Php, call: Call, number: u32) -> Result<i64> {
    match Data::argument(php, call, number) {
        Data::Int(value) => Ok(value),
        _ => Err(call.wrong_type(number, "of type int")),
    }
}

#[inline]
pub fn id(php: &Php, call: Call) -> Result<Id> {
    int(php, call, 1).map(|id| id as Id)
}

#[inline]
pub fn bytes<'a>(php: &'a Php, call: Call<'a>, number: u32) -> Result<&'a [u8]> {
    match Data::argument(php, call, number) {
        Data::Bytes(bytes) => Ok(bytes),
        _ => Err(call.wrong_type(number, "of type string")),
    }
}

#[inline]
pub fn array<'a>(php: &'a Php, call: Call<'a>, number: u32) -> Result<Entries<'a>> {
    match Data::argument(php, call, number) {
        Data::Array(entries) => Ok(entries),
        _ => Err(call.wrong_type(number, "of type array")),
    }
}

/// Fills `reply` from a status, headers and a reason, which are the arguments from `first` on.
#[inline]
pub fn head(php: &Php, call: Call, first: u32, reply: &mut Reply) -> Result {
    let started = reply.start(int(php, call, first)?, bytes(php, call, first + 2)?);
    started.map_err(|why| throw(php, Kind::Value, &format!("Cannot send this response: {why}")))?;
    array(php, call, first + 1)?.try_for_each(|entry| match entry {
        (Data::Bytes(name), value) => header(php, name, value, reply),
        (_, Data::Bytes(line)) if line.contains(&b':') => {
            let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(0));
            add(php, name, &value[1..], reply)
        }
        // PHP makes a number of a key such as "1".
        (Data::Int(name), values @ Data::Array(_)) => header(php, name.to_string().as_bytes(), values, reply),
        _ => Err(throw(php, Kind::Value, "Cannot send a header without a name: write ['Name' => 'value']")),
    })
}

#[inline]
fn header(php: &Php, name: &[u8], value: Data, reply: &mut Reply) -> Result {
    let mut one = |value| match value {
        Data::Bytes(value) => add(php, name, value, reply),
        Data::Int(value) => add(php, name, itoa::Buffer::new().format(value).as_bytes(), reply),
        Data::Float(value) => add(php, name, value.to_string().as_bytes(), reply),
        _ => Err(refuse(php, Kind::Type, name, "its value must be a string, a number or a list of them")),
    };
    match value {
        Data::Array(mut values) => values.try_for_each(|(_, value)| one(value)),
        value => one(value),
    }
}

#[inline]
fn add(php: &Php, name: &[u8], value: &[u8], reply: &mut Reply) -> Result {
    reply.add(name, value).map_err(|why: Invalid| refuse(php, Kind::Value, name, &why.to_string()))
}

#[cold]
fn refuse(php: &Php, kind: Kind, name: &[u8], why: &str) -> Thrown {
    throw(php, kind, &format!("Cannot send the header \"{}\": {why}", name[..name.len().min(100)].escape_ascii()))
}
