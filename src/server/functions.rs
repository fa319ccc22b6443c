//! What the library's server needs that takes no `HttpServer`.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use ext_php_rs::types::Zval;

use super::arguments::{self, bytes};
use crate::http::{Reply, root};
use crate::runtime::state;
use crate::sys::descriptor;
use crate::zend::data::string;
use crate::zend::{Call, Php, Result, handler, value};

state! {
    /// For its memory.
    #[until(RequestEnd)]
    static CHECKED: RefCell<Option<Reply>> = RefCell::new(None);
}

pub fn functions() -> [FunctionBuilder<'static>; 3] {
    let text = |name| Arg::new(name, DataType::String);
    [
        FunctionBuilder::new("phasync\\ext\\check_http_head", handler!(check_head))
            .arg(Arg::new("status", DataType::Long))
            .arg(Arg::new("headers", DataType::Array))
            .arg(text("reason"))
            .returns(DataType::Void, false, false),
        FunctionBuilder::new("phasync\\ext\\resolve_http_path", handler!(resolve))
            .arg(text("root"))
            .arg(text("path"))
            .returns(DataType::Array, false, true),
        FunctionBuilder::new("phasync\\ext\\close_on_exec", handler!(close_on_exec))
            .arg(Arg::new("socket", DataType::Mixed))
            .returns(DataType::Void, false, false),
    ]
}

fn check_head(php: &mut Php, call: Call) -> Result {
    arguments::head(php, call, 1, CHECKED.borrow_mut(php).get_or_insert_default())
}

fn resolve(php: &mut Php, call: Call) -> Result<Zval> {
    let found = root::resolve(Path::new(OsStr::from_bytes(bytes(php, call, 1)?)), bytes(php, call, 2)?);
    Ok(found.map_or_else(Zval::new, |found| {
        let texts = [found.real.as_os_str().as_bytes(), &found.name, &found.rest].map(|text| string(php, [text]));
        value::list(texts.into_iter().chain([value::boolean(found.is_directory)]))
    }))
}

fn close_on_exec(php: &mut Php, call: Call) -> Result {
    let socket =
        call.stream(php, 1).and_then(|stream| stream.socket()).ok_or_else(|| call.wrong_type(1, "a socket"))?;
    descriptor::set_close_on_exec(socket);
    Ok(())
}
