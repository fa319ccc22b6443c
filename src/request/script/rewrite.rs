//! Has compiled code ask before it exits, declares a function or a class, or uses a constant's name.

use std::collections::BTreeSet;

use super::files;
use crate::zend::ast::Node;
use crate::zend::rewrite::Form;
use crate::zend::{Php, constants, scripts};

pub fn rewrite(php: &Php, script: Node) {
    let is_eval = scripts::file_being_compiled(php).ends_with(b"eval()'d code");
    let mut walk = Walk {
        php,
        is_rerun: files::is_in_use(php),
        is_eval,
        namespace: Vec::new(),
        labels: 0,
        remembered: BTreeSet::new(),
        aliases: Vec::new(),
        first: None,
    };
    walk.top_level(script);
    if let Some(first) = walk.first.filter(|_| !walk.remembered.is_empty()) {
        let names = first.new_text(&walk.remembered.into_iter().collect::<Vec<_>>().join(&b' '));
        let call = first.new_call(c"phasync\\ext\\script_remembers", vec![names]);
        first.wrap(|statement| first.new_statements(vec![call, statement]));
    }
}

struct Walk<'a> {
    php: &'a Php,
    /// Whether this worker serves scripts. If not, only exit() is changed.
    is_rerun: bool,
    /// Its declarations stay as they are: the same line can have other code next time.
    is_eval: bool,
    /// With a backslash at its end, unless it is empty.
    namespace: Vec<u8>,
    labels: usize,
    remembered: BTreeSet<Vec<u8>>,
    /// From `use NAME as ALIAS`: each alias, and the name without its namespace.
    aliases: Vec<(Vec<u8>, Vec<u8>)>,
    /// The first statement before which another may stand.
    first: Option<Node<'a>>,
}

fn last_word(name: Node) -> Vec<u8> {
    name.text().and_then(|text| text.rsplit(|byte| *byte == b'\\').next()).unwrap_or_default().into()
}

impl<'a> Walk<'a> {
    fn top_level(&mut self, node: Node<'a>) {
        match node.form() {
            Form::Statements => node.children().for_each(|child| self.top_level(child)),
            Form::Namespace => {
                self.namespace =
                    node.child(0).and_then(|name| Some([name.text()?, b"\\"].concat())).unwrap_or_default();
                node.child(1).into_iter().for_each(|body| self.top_level(body));
            }
            Form::Declare | Form::Imports => self.visit(node),
            form => {
                self.first.get_or_insert(node);
                match form {
                    // The compiler declares it, and so only once.
                    Form::Function => self.children(node),
                    Form::Class => self.declaration(node, true),
                    _ => self.visit(node),
                }
            }
        }
    }

    fn children(&mut self, node: Node<'a>) {
        node.children().for_each(|child| self.visit(child));
    }

    fn visit(&mut self, node: Node<'a>) {
        match node.form() {
            Form::Exit => {
                self.children(node);
                let status = node.exchange_child(0, None).unwrap_or_else(|| node.new_text(b""));
                _ = node.exchange_child(0, Some(node.new_call(c"phasync\\ext\\exiting", vec![status])));
            }
            // The directives of `declare` have the form of constants.
            Form::Declare => node.child(1).into_iter().for_each(|body| self.visit(body)),
            Form::Imports => self.note_aliases(node),
            Form::Call => self.call(node),
            Form::Function | Form::Class => self.declaration(node, false),
            Form::Constants if self.is_rerun => self.constants(node),
            Form::Default if self.is_rerun => {
                self.remember(node);
                self.children(node);
            }
            _ => self.children(node),
        }
    }

    fn call(&mut self, call: Node<'a>) {
        let function = call.child(0).map(last_word).unwrap_or_default().to_ascii_lowercase();
        // The text of a failed assertion is made from its tree.
        if function != b"assert" {
            self.children(call);
        }
        // PHP gives one connection to all who ask with the same string and flags, and would to two requests.
        let is_single = |list: &Node| list.children().map(|it| it.form() != Form::SpecialArgument).eq([true]);
        if let Some(list) = call.child(1).filter(|list| self.is_rerun && function == b"pg_connect" && is_single(list)) {
            list.append(call.new_call(c"phasync\\ext\\script_flags", Vec::new()));
        }
        let name =
            call.child(1).and_then(|arguments| arguments.child(0)).filter(|it| it.form() != Form::SpecialArgument);
        let is_fixed =
            |name: &Node| name.text().is_some_and(|it| !it.starts_with(b"STD") && constants::is_built_in(self.php, it));
        if let Some(name) =
            name.filter(|name| self.is_rerun && matches!(&function[..], b"define" | b"defined") && !is_fixed(name))
        {
            name.wrap(|text| name.new_call(c"phasync\\ext\\script_name", vec![text]));
        }
    }

    fn declaration(&mut self, node: Node<'a>, is_top_level: bool) {
        self.children(node);
        if self.is_rerun && !self.is_eval {
            let (name, is_class) = ([&self.namespace, node.declared_name()].concat(), node.form() == Form::Class);
            let arguments = vec![
                node.new_text(&name),
                node.new_number(is_class.into()),
                node.new_number(node.line().into()),
                node.new_number(self.labels as i64),
            ];
            self.labels += 1;
            let label = is_top_level.then(|| format!("phasync {}", self.labels));
            node.guard(
                node.new_call(c"phasync\\ext\\script_declares", arguments),
                label.as_ref().map(String::as_bytes),
            );
        }
    }

    /// `const A = 1;` becomes `define('A', 1);`, unless it has attributes.
    fn constants(&mut self, list: Node<'a>) {
        let name_of = |element: Node| Some([&self.namespace, element.child(0)?.text()?].concat());
        let Some(names) = list.children().map(name_of).collect::<Option<Vec<_>>>() else { return };
        let define = |(element, name): (Node, Vec<u8>)| {
            let name = element.new_call(c"phasync\\ext\\script_name", vec![element.new_text(&name)]);
            let arguments = [Some(name), element.exchange_child(1, None)].into_iter().flatten().collect();
            element.new_call(c"define", arguments)
        };
        list.replace(list.new_statements(list.children().zip(names).map(define).collect()));
    }

    fn note_aliases(&mut self, node: Node) {
        match (node.child(0), node.child(1).filter(|alias| alias.text().is_some())) {
            (Some(name), Some(alias)) => self.aliases.push((last_word(alias), last_word(name))),
            _ => node.children().for_each(|child| self.note_aliases(child)),
        }
    }

    fn remember(&mut self, node: Node) {
        match node.child(0).filter(|_| node.form() == Form::Constant).map(last_word) {
            Some(name) => {
                let imported = self.aliases.iter().filter(|alias| alias.0 == name).map(|alias| alias.1.clone());
                self.remembered
                    .extend(imported.chain([name.clone()]).filter(|it| !constants::is_built_in(self.php, it)));
            }
            _ => node.children().for_each(|child| self.remember(child)),
        }
    }
}
