//! The methods that tell PHP what a request to a document root is for. The stubs describe the arrays.

use ext_php_rs::types::Zval;

use super::arguments::{array, bytes, id};
use super::object::with;
use crate::engine::data::{Data, string};
use crate::engine::{Call, Php, Result, value};
use crate::http::site::{Body, Router, Script, Site, Target};
use crate::http::{Head, Origin, RequestView};
use crate::sys::process;

/// Reads the root and whether it runs scripts, which are the second and third arguments.
fn site(php: &Php, call: Call) -> Result<Site> {
    let runs_scripts = matches!(Data::argument(php, call, 3), Data::Bool(true));
    Ok(Site { root: bytes(php, call, 2)?.into(), links: Vec::new(), runs_scripts, user: process::effective_user() })
}

pub fn mount(php: &mut Php, call: Call) -> Result {
    let (host, mut site) = (bytes(php, call, 1)?, site(php, call)?);
    for (_, link) in array(php, call, 4)? {
        if let Data::Bytes(link) = link {
            site.links.push(link.into());
        }
    }
    with(php, call, |state| {
        state.server.mount(host, site);
        Ok(())
    })
}

pub fn script(php: &mut Php, call: Call) -> Result<Zval> {
    let id = id(php, call)?;
    let script = with(php, call, |state| Ok(state.server.take_script(id)))?;
    Ok(script.map_or_else(Zval::new, |(number, script)| script_to_array(php, number, &script)))
}

pub fn route(php: &mut Php, call: Call) -> Result<Zval> {
    let (id, site) = (id(php, call)?, site(php, call)?);
    let target = with(php, call, |state| Ok(state.server.route(id, &site)))?;
    Ok(to_array(php, target.unwrap_or(Target::Pass)))
}

pub fn route_head(php: &mut Php, call: Call) -> Result<Zval> {
    let head = Head::of(bytes(php, call, 1)?).ok_or_else(|| call.wrong_type(1, "a request's head"))?;
    let request = RequestView { head: &head, origin: &Origin::default(), client: [0; 16] };
    let mut route = Router::default().route(&site(php, call)?, request);
    if let (Target::Answer(reply, _), Some(edits)) = (&mut route.target, &route.edits) {
        edits.apply(reply);
    }
    Ok(to_array(php, route.target))
}

pub fn notices(php: &mut Php, call: Call) -> Result<Zval> {
    let notices = with(php, call, |state| Ok(state.server.take_notices()))?;
    Ok(value::list(notices.iter().map(|notice| value::text(notice))))
}

fn to_array(php: &Php, target: Target) -> Zval {
    match target {
        Target::Pass => Zval::new(),
        Target::Script(script) => script_to_array(php, 0, &script),
        Target::Answer(reply, body) => {
            let lines = value::list(reply.fields().iter().map(|(name, value)| string(php, [name, b": ", value])));
            let (kind, text) = match &body {
                Body::Text(text) => (b"text", text),
                Body::File(path, _) => (b"file", path),
            };
            value::list(
                [string(php, [kind]), value::int(reply.status().into()), lines, string(php, [text])].into_iter(),
            )
        }
    }
}

fn script_to_array(php: &Php, number: usize, script: &Script) -> Zval {
    let variables = script.variables.iter().flat_map(|(name, value)| [string(php, [name]), string(php, [value])]);
    let [root, name, path_info] = [&script.root[..], &script.name, &script.path_info].map(|text| string(php, [text]));
    let parts = [string(php, [b"script"]), value::int(number as i64), root, name, path_info, value::list(variables)];
    value::list(parts.into_iter())
}
