//! What the library's server needs that takes no `HttpServer`.

use std::cell::RefCell;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use super::{arguments, certificates, sites};
use crate::engine::{Call, Php, Result, handler};
use crate::http::Reply;
use crate::runtime::state;
use crate::sys::descriptor;

state! {
    /// Kept so that its memory is used again.
    #[until(RequestEnd)]
    static CHECKED: RefCell<Option<Reply>> = RefCell::new(None);
}

pub fn functions() -> [FunctionBuilder<'static>; 6] {
    let text = |name| Arg::new(name, DataType::String);
    [
        FunctionBuilder::new("phasync\\ext\\check_http_head", handler!(check_head))
            .arg(Arg::new("status", DataType::Long))
            .arg(Arg::new("headers", DataType::Array))
            .arg(text("reason"))
            .returns(DataType::Void, false, false),
        FunctionBuilder::new("phasync\\ext\\route_http_head", handler!(sites::route_head))
            .arg(text("head"))
            .arg(text("root"))
            .arg(Arg::new("runsScripts", DataType::Bool))
            .returns(DataType::Array, false, true),
        FunctionBuilder::new("phasync\\ext\\acme_open", handler!(certificates::open))
            .arg(text("state"))
            .arg(text("authority"))
            .arg(Arg::new("domains", DataType::Array))
            .returns(DataType::String, false, false),
        FunctionBuilder::new("phasync\\ext\\acme_renew", handler!(certificates::renew))
            .arg(text("state"))
            .arg(text("authority"))
            .arg(text("feed"))
            .arg(text("domain"))
            .arg(text("email"))
            .returns(DataType::Array, false, false),
        FunctionBuilder::new("phasync\\ext\\available_cores", handler!(cores)).returns(DataType::Long, false, false),
        FunctionBuilder::new("phasync\\ext\\close_on_exec", handler!(close_on_exec))
            .arg(Arg::new("socket", DataType::Mixed))
            .returns(DataType::Void, false, false),
    ]
}

fn check_head(php: &mut Php, call: Call) -> Result {
    arguments::head(php, call, 1, CHECKED.borrow_mut(php).get_or_insert_default())
}

fn cores(_: &mut Php, _: Call) -> Result<i64> {
    Ok(std::thread::available_parallelism().map_or(1, |cores| cores.get() as i64))
}

fn close_on_exec(php: &mut Php, call: Call) -> Result {
    let socket =
        call.stream(php, 1).and_then(|stream| stream.socket()).ok_or_else(|| call.wrong_type(1, "a socket"))?;
    descriptor::set_close_on_exec(socket);
    Ok(())
}
