//! Sees each file that a kept realm includes, and each alias and constant that it defines.

use std::rc::Rc;

use super::raw::symbols::{self, Mark};
use super::staying::{Alias, Origin, text};
use super::{kept, purity, watch};
use crate::engine::includes::{self, Script};
use crate::engine::record::View;
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, Text, autoload, exception, fiber};
use crate::realm::raw::code::Code;

pub fn install(php: &Php) {
    includes::intercept(php, includes::Interceptor { is_on: kept::is_running, substitute, compiled });
    includes::observe(php, ended);
    autoload::wrap(php, |php, lookup| {
        if reveal(php, &lookup.name(), lookup.lowercase()) { lookup.declared() } else { lookup.proceed(php) }
    });
    wrap_each(php, &[("class_alias", alias), ("define", define)]);
}

fn substitute(php: &mut Php, file: &[u8]) -> Option<Vec<u8>> {
    let staying = &kept::running(php)?.staying;
    // A second time, as for `config:cache`, is to make another application.
    if let Some(code) = staying.rules.seams.get(file).filter(|_| !staying.passed.borrow().iter().any(|it| it == file)) {
        staying.passed.borrow_mut().push(file.into());
        return Some(code.clone());
    }
    // A fresh realm would declare now what this one has already.
    let has_stayed = match staying.hiding.of_file(file) {
        Some(unit) => staying.hiding.reveal(php, &unit, false) || exception::check().is_err(),
        None => staying.pinned_files.borrow().contains(file) || staying.trusted.borrow().files.contains_key(file),
    };
    staying.before_file.set(Mark::now(php));
    has_stayed.then(|| b"return 1;".into())
}

fn reveal(php: &mut Php, name: &Text, lowercase: &[u8]) -> bool {
    let Some(kept) = kept::running(php) else { return false };
    let Some(unit) = kept.staying.hiding.named(lowercase) else { return false };
    unit.note_spelling(name);
    kept.staying.rules.loaders.are_unchanged(php) && kept.staying.hiding.reveal(php, &unit, true)
        || exception::check().is_err()
}

fn compiled(php: &mut Php, script: Script) {
    let code = Code::of_script(script);
    watch::note_code(php, code);
    let Some(kept) = kept::running(php) else { return };
    if kept.closures.borrow_mut().add_those_of(code) {
        kept.staying.hiding.note_new_code();
    }
    let (staying, file) = (&kept.staying, code.file());
    let declares = staying.before_file.get() != Mark::now(php) || purity::declares(code);
    if !declares && !fiber::in_autoload() {
        return;
    }
    let fault = if !declares || !purity::only_declares(code) {
        "does more than declare"
    } else if let Some(origin) = staying.origin(php, file) {
        let mut trusted = staying.trusted.borrow_mut();
        trusted.files.insert(file.into(), origin);
        trusted.running.push(file.into());
        return;
    } else {
        "may not be the same for every request"
    };
    // What any other file declares shows at the end. An autoloader is not asked again, and its file could choose.
    if fiber::in_autoload() {
        staying.doubt.replace(Some(format!("a request loads {}, which {fault}", text(file))));
    }
}

fn ended(php: &mut Php, script: Script) {
    let is_trusted = |kept: &Rc<kept::Kept>| kept.staying.trusted.borrow().files.contains_key(script.file());
    let Some(kept) = kept::running(php).filter(is_trusted) else { return };
    kept.staying.accept(php, script.file());
    // Its class may lack a parent, and so be undeclared.
    if exception::check().is_err() {
        kept.staying.doubt.replace(Some(format!("a request fails to load {}", text(script.file()))));
    }
}

fn alias(php: &mut Php, mut wrapped: Wrapped) {
    let trust = kept::running(php).and_then(|kept| Some((kept.staying.origin(php, b"")?, kept)));
    wrapped.proceed(php);
    let Some((origin, kept)) = trust.filter(|_| wrapped.result().is_true()) else { return };
    let target = Mark::now(php).last_class().class(php).and_then(|class| class.file());
    let mut trusted = kept.staying.trusted.borrow_mut();
    let alias = match trusted.running.last() {
        Some(file) if target.is_some_and(|target| *target == **file) => Alias::Attached,
        None if origin == Origin::Autoloaded => Alias::Attached,
        file => {
            kept.staying.pinned_files.borrow_mut().extend(file.cloned());
            Alias::Pinned
        }
    };
    trusted.aliases.push(alias);
}

fn define(php: &mut Php, mut wrapped: Wrapped) {
    let (name, value) = (View::argument(wrapped.call, 1), View::argument(wrapped.call, 2));
    let name = name.text();
    let name = name.as_deref().unwrap_or_default();
    let is_renewed = |kept: &kept::Kept| name == kept.staying.rules.constant && !kept.staying.has_defined.replace(true);
    match kept::running(php).is_some_and(|kept| is_renewed(&kept)) && symbols::redefine(php, name, value) {
        true => wrapped.result().set_bool(true),
        false => wrapped.proceed(php),
    }
}
