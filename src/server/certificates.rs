//! The functions behind `--domain`. The stubs describe each.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ext_php_rs::types::Zval;

use super::arguments::{array, bytes};
use super::options::texts;
use crate::engine::data::{Data, string};
use crate::engine::exception::{Kind, throw};
use crate::engine::{Call, Php, Result, value};
use crate::http::acme::{self, Renewal};

fn path<'a>(php: &'a Php, call: Call<'a>, number: u32) -> Result<&'a Path> {
    bytes(php, call, number).map(|path| Path::new(OsStr::from_bytes(path)))
}

fn text<'a>(php: &'a Php, call: Call<'a>, number: u32) -> Result<&'a str> {
    str::from_utf8(bytes(php, call, number)?).map_err(|_| call.wrong_type(number, "in UTF-8"))
}

pub fn open(php: &mut Php, call: Call) -> Result<Zval> {
    let domains = texts(Data::Array(array(php, call, 3)?));
    let domains: Vec<String> = domains.into_iter().map(|domain| String::from_utf8_lossy(domain).into()).collect();
    let feed = acme::open(path(php, call, 1)?, text(php, call, 2)?, &domains)
        .map_err(|why| throw(php, Kind::Runtime, &why))?;
    Ok(string(php, [feed.as_os_str().as_bytes()]))
}

pub fn renew(php: &mut Php, call: Call) -> Result<Zval> {
    let renewal = Renewal {
        state: path(php, call, 1)?,
        authority: text(php, call, 2)?,
        feed: path(php, call, 3)?,
        domain: text(php, call, 4)?,
        email: Some(text(php, call, 5)?).filter(|email| !email.is_empty()),
    };
    let (due, is_new) = renewal.run().map_err(|why| throw(php, Kind::Runtime, &why.to_string()))?;
    Ok(value::list([value::int(due), value::boolean(is_new)].into_iter()))
}
