//! The declaration of `phasync\ext\HttpServer`, and the methods that concern no one request. The stubs describe each.

use std::os::fd::AsRawFd;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::flags::{DataType, MethodFlags};
use ext_php_rs::types::Zval;

use super::cases::{IoStatus, ServerEvent};
use super::object::{self, PROPERTIES, State, with};
use super::origin::{self, Origins};
use super::{arguments, migration, options, requests, responses, sites};
use crate::engine::data::{self, Data, Template};
use crate::engine::exception::{Kind, throw};
use crate::engine::{Call, Php, Result, handler, module, value};
use crate::http::stats::BOUNDS;
use crate::http::{Reply, Server};
use crate::sys::descriptor;

pub fn declare() -> ext_php_rs::error::Result<()> {
    use DataType::{Array, Bool, Long, Mixed, String, Void};
    let method = |name, handler, arguments: &[(&'static str, DataType)], returns| {
        let add = |method: FunctionBuilder<'static>, &(name, kind): &(&'static str, DataType)| {
            method.arg(Arg::new(name, kind))
        };
        arguments.iter().fold(FunctionBuilder::new(name, handler), add).returns(returns, false, false)
    };
    let (id, status, headers, reason) = (("id", Long), ("status", Long), ("headers", Array), ("reason", String));
    let (root, runs_scripts) = (("root", String), ("runsScripts", Bool));
    let methods = [
        FunctionBuilder::constructor(handler!(construct))
            .arg(Arg::new("options", Array))
            .arg(Arg::new("request", DataType::ANY_OBJECT))
            .arg(Arg::new("origin", DataType::ANY_OBJECT))
            .arg(Arg::new("statuses", Array))
            .arg(Arg::new("events", Array)),
        method("stream", handler!(stream), &[], Mixed),
        method("accept", handler!(accept), &[("listener", Mixed), ("most", Long), ("isPlain", Bool)], Long),
        method("migrateThrough", handler!(migration::migrate_through), &[("queue", Mixed)], Void),
        method("adopt", handler!(migration::adopt), &[("queue", Mixed), ("most", Long)], Long),
        method("beginTurn", handler!(begin_turn), &[], Void),
        method("counts", handler!(counts), &[], Array),
        method("replyStats", handler!(reply_stats), &[], Array),
        method("reopenLog", handler!(reopen_log), &[], Void),
        method("drain", handler!(drain), &[], Void),
        method("abandon", handler!(abandon), &[status], Void),
        method("next", handler!(requests::next), &[("exchanges", Mixed)], Mixed),
        method("eventId", handler!(requests::event_id), &[], Long),
        method("mount", handler!(sites::mount), &[("host", String), root, runs_scripts, ("links", Array)], Void),
        method("route", handler!(sites::route), &[id, root, runs_scripts], Mixed),
        method("script", handler!(sites::script), &[id], Mixed),
        method("notices", handler!(sites::notices), &[], Array),
        method("read", handler!(requests::read), &[id], Mixed),
        method("takeWholeBody", handler!(requests::take_whole_body), &[id], Mixed),
        method("receive", handler!(requests::receive), &[id], Mixed),
        method("awaitMessage", handler!(requests::await_message), &[id], Void),
        method("wasBinary", handler!(requests::was_binary), &[], Bool),
        method("closeCode", handler!(requests::close_code), &[id], Long),
        method("release", handler!(requests::release), &[id], Void),
        method("respond", handler!(responses::respond), &[id, status, headers, reason, ("body", String)], Bool),
        method("begin", handler!(responses::begin), &[id, status, headers, reason, ("areEvents", Bool)], Bool),
        method("sendFile", handler!(responses::send_file), &[id, status, headers, reason, ("path", String)], Void),
        method("hint", handler!(responses::hint), &[id, status, headers, reason], Void),
        method("upgrade", handler!(responses::upgrade), &[id, status, headers, reason], Bool),
        method("write", handler!(responses::write), &[id, ("data", String)], Bool),
        method("finish", handler!(responses::finish), &[id], Bool),
        method("room", handler!(responses::room), &[id], Mixed),
        method("fail", handler!(responses::fail), &[id, status], Void),
        method("isOverdue", handler!(responses::is_overdue), &[id], Bool),
        method("removeTimeout", handler!(responses::remove_timeout), &[id], Void),
        method("send", handler!(responses::send), &[id, ("message", String), ("binary", Mixed)], Mixed),
        method("close", handler!(responses::close), &[id, ("code", Long), reason], Void),
        method("broadcast", handler!(responses::broadcast), &[("ids", Array), ("message", String)], Void),
        method("broadcastBacklog", handler!(responses::broadcast_backlog), &[], Long),
    ];
    origin::declare()?;
    let class = ClassBuilder::new("phasync\\ext\\HttpServer");
    module::declare_native(methods.into_iter().fold(class, |class, method| class.method(method, MethodFlags::Public)))
}

fn construct(php: &mut Php, call: Call) -> Result {
    let template = call.object(2).and_then(|sample| Template::of(&sample, PROPERTIES));
    let template = template.ok_or_else(|| call.wrong_type(2, "a Request of this release's library"))?;
    let origins = call.object(3).and_then(Origins::new).ok_or_else(|| call.wrong_type(3, "an Origin"))?;
    let (statuses, events) = (IoStatus::argument(php, call, 4)?, ServerEvent::argument(php, call, 5)?);
    let server = Server::new(options::read(php, arguments::array(php, call, 1)?)?);
    let server = server.map_err(|error| throw(php, Kind::Runtime, &format!("Cannot start a server: {error}")))?;
    let reply = Reply::default();
    object::attach(
        php,
        call,
        State { server, reply, template, origins, statuses, events, event_id: 0, was_binary: false },
    )
}

fn stream(php: &mut Php, call: Call) -> Result<Zval> {
    let copy = with(php, call, |state| Ok(descriptor::duplicate(state.server.as_raw_fd())))?;
    let copy = copy.map_err(|error| {
        throw(php, Kind::Runtime, &format!("Cannot start a server: {}", std::io::Error::from(error)))
    })?;
    Ok(data::stream(php, copy))
}

fn accept(php: &mut Php, call: Call) -> Result<i64> {
    let listener =
        call.stream(php, 1).and_then(|stream| stream.socket()).ok_or_else(|| call.wrong_type(1, "a socket"))?;
    let most = usize::try_from(arguments::int(php, call, 2)?).unwrap_or(0);
    let is_plain = matches!(Data::argument(php, call, 3), Data::Bool(true));
    let taken = with(php, call, |state| Ok(state.server.accept(listener, most, is_plain)))?;
    taken.map(|count| count as i64).map_err(|error| throw(php, Kind::Runtime, &error.to_string()))
}

fn begin_turn(php: &mut Php, call: Call) -> Result {
    with(php, call, |state| {
        state.server.begin_turn();
        Ok(())
    })
}

fn counts(php: &mut Php, call: Call) -> Result<Zval> {
    let counts = with(php, call, |state| Ok(state.server.counts()))?;
    let counts =
        [counts.connections, counts.exchanges, counts.queued, counts.running, counts.long_lived, counts.buffered];
    Ok(value::list(counts.into_iter().map(|count| value::int(count as i64))))
}

fn reply_stats(php: &mut Php, call: Call) -> Result<Zval> {
    let pair = |key: Zval, count: u64| value::list([key, value::int(count as i64)].into_iter());
    with(php, call, |state| {
        let stats = state.server.stats();
        let statuses = stats.statuses.iter().map(|(&status, &count)| pair(value::int(status.into()), count));
        let bounds = BOUNDS.iter().map(|&bound| value::float(bound as f64 / 1e6)).chain([Zval::new()]);
        let buckets = bounds.zip(stats.buckets).map(|(bound, count)| pair(bound, count));
        Ok(value::list(
            [value::list(statuses), value::list(buckets), value::float(stats.total as f64 / 1e6)].into_iter(),
        ))
    })
}

fn reopen_log(php: &mut Php, call: Call) -> Result {
    with(php, call, |state| state.server.reopen_log().map_err(|why| throw(php, Kind::Runtime, &why)))
}

fn drain(php: &mut Php, call: Call) -> Result {
    with(php, call, |state| {
        state.server.drain();
        Ok(())
    })
}

fn abandon(php: &mut Php, call: Call) -> Result {
    let status = responses::error_status(php, call, 1)?;
    with(php, call, |state| {
        state.server.abandon(status);
        Ok(())
    })
}
