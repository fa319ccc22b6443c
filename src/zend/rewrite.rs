//! What a script declares and defines, in its syntax tree, and the nodes that can be put around that.

use std::ffi::{CStr, c_char};

use ext_php_rs::ffi::{self, zend_ast, zend_string};

use super::ast::Node;
use super::raw::bytes;

type Ast = *mut zend_ast;

unsafe extern "C" {
    fn phasync_ast_children(ast: Ast, count: *mut u32) -> *mut Ast;
    fn phasync_ast_line(ast: Ast) -> u32;
    fn phasync_ast_declared_name(ast: Ast) -> *const zend_string;
    fn phasync_ast_text(near: Ast, text: *const u8, length: usize) -> Ast;
    fn phasync_ast_number(near: Ast, number: i64) -> Ast;
    fn phasync_ast_call(near: Ast, function: *const c_char, arguments: *const New, count: usize) -> Ast;
    fn phasync_ast_statements(near: Ast, statements: *const New, count: usize) -> Ast;
    fn phasync_ast_if(condition: Ast, statement: Ast) -> Ast;
    fn phasync_ast_skip_unless(condition: Ast, statement: Ast, label: *const u8, length: usize) -> Ast;
    fn zend_ast_list_add(list: Ast, item: Ast) -> Ast;
    safe fn phasync_ast_is_exit(kind: u32) -> bool;
    fn zend_ast_destroy(ast: Ast);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Statements,
    /// Its children are a name and a body, either of which may be missing.
    Namespace,
    /// Its children are the directives, and a body or none.
    Declare,
    /// `use`.
    Imports,
    /// With a name, as is the next.
    Function,
    Class,
    /// `const`, outside a class. Each child has a name and a value.
    Constants,
    /// A use of a constant. Its child is the name.
    Constant,
    /// A parameter, or a property or constant of a class: PHP may remember the first value of its expression.
    Default,
    /// Its children are a name and the arguments.
    Call,
    /// A named or unpacked argument.
    SpecialArgument,
    /// Until PHP 8.4, which makes a call of it.
    Exit,
    Other,
}

/// A node that is in no place yet.
#[repr(transparent)]
#[must_use]
pub struct New(Ast);

impl<'a> Node<'a> {
    pub fn form(self) -> Form {
        use ffi::*;
        // SAFETY: every node starts with its kind.
        #[allow(non_upper_case_globals)]
        match u32::from(unsafe { (*self.ast()).kind }) {
            _zend_ast_kind_ZEND_AST_STMT_LIST => Form::Statements,
            _zend_ast_kind_ZEND_AST_NAMESPACE => Form::Namespace,
            _zend_ast_kind_ZEND_AST_DECLARE => Form::Declare,
            _zend_ast_kind_ZEND_AST_USE | _zend_ast_kind_ZEND_AST_GROUP_USE => Form::Imports,
            _zend_ast_kind_ZEND_AST_FUNC_DECL => Form::Function,
            _zend_ast_kind_ZEND_AST_CLASS if !self.declared_name().is_empty() => Form::Class,
            _zend_ast_kind_ZEND_AST_CONST_DECL => Form::Constants,
            _zend_ast_kind_ZEND_AST_CONST => Form::Constant,
            _zend_ast_kind_ZEND_AST_PARAM
            | _zend_ast_kind_ZEND_AST_PROP_ELEM
            | _zend_ast_kind_ZEND_AST_CLASS_CONST_DECL
            | _zend_ast_kind_ZEND_AST_ENUM_CASE => Form::Default,
            _zend_ast_kind_ZEND_AST_CALL => Form::Call,
            _zend_ast_kind_ZEND_AST_NAMED_ARG | _zend_ast_kind_ZEND_AST_UNPACK => Form::SpecialArgument,
            kind if phasync_ast_is_exit(kind) => Form::Exit,
            _ => Form::Other,
        }
    }

    /// Without its namespace. Empty unless it declares a function or a class.
    pub fn declared_name(self) -> &'a [u8] {
        // SAFETY: the node owns the name.
        unsafe { bytes(phasync_ast_declared_name(self.ast())) }
    }

    pub fn line(self) -> u32 {
        // SAFETY: the node is live.
        unsafe { phasync_ast_line(self.ast()) }
    }

    pub fn new_text(self, text: &[u8]) -> New {
        // SAFETY: the shim copies the text, and builds in the compiler's arena, as do those below.
        New(unsafe { phasync_ast_text(self.ast(), text.as_ptr(), text.len()) })
    }

    pub fn new_number(self, number: i64) -> New {
        // SAFETY: the node is live.
        New(unsafe { phasync_ast_number(self.ast(), number) })
    }

    pub fn new_call(self, function: &CStr, arguments: Vec<New>) -> New {
        // SAFETY: the call takes over the arguments.
        New(unsafe { phasync_ast_call(self.ast(), function.as_ptr(), arguments.as_ptr(), arguments.len()) })
    }

    pub fn new_statements(self, statements: Vec<New>) -> New {
        // SAFETY: the list takes over the statements.
        New(unsafe { phasync_ast_statements(self.ast(), statements.as_ptr(), statements.len()) })
    }

    /// Puts what `make` builds of this node in its place.
    pub fn wrap(self, make: impl FnOnce(New) -> New) {
        self.put(make(New(self.ast())).0);
    }

    /// For a list.
    pub fn append(self, item: New) {
        // SAFETY: the node is a list, since the engine says so. It takes over the item, and may move.
        unsafe {
            assert!((*self.ast()).kind >> 7 & 1 == 1);
            self.put(zend_ast_list_add(self.ast(), item.0));
        }
    }

    /// Frees this node.
    pub fn replace(self, new: New) {
        // SAFETY: nothing else has it.
        unsafe { zend_ast_destroy(self.ast()) };
        self.put(new.0);
    }

    /// Leaves its place empty, and puts `other` there.
    pub fn exchange_child(self, index: usize, other: Option<New>) -> Option<New> {
        let mut count = 0;
        // SAFETY: the node has `count` places at that address, each null or a node.
        unsafe {
            let places = phasync_ast_children(self.ast(), &mut count);
            assert!(index < count as usize);
            Some(places.add(index).replace(other.map_or(std::ptr::null_mut(), |new| new.0)))
                .filter(|old| !old.is_null())
                .map(New)
        }
    }

    /// Has this statement run only if `condition` holds. With a label it stays at the top level, if it was there.
    pub fn guard(self, condition: New, label: Option<&[u8]>) {
        // SAFETY: the new node takes over both.
        self.put(unsafe {
            match label {
                Some(label) => phasync_ast_skip_unless(condition.0, self.ast(), label.as_ptr(), label.len()),
                None => phasync_ast_if(condition.0, self.ast()),
            }
        });
    }
}
