//! The syntax tree of a script, between the parser and the compiler.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_ast};
use ext_php_rs::types::Zval;

use super::php::{Global, Php};
use super::raw::bytes;

unsafe extern "C" {
    fn phasync_ast_children(ast: *mut zend_ast, count: *mut u32) -> *mut *mut zend_ast;
    fn phasync_ast_value(ast: *mut zend_ast) -> *mut Zval;
    fn phasync_ast_check(near: *mut zend_ast, flag: *const c_char, function: *const c_char) -> *mut zend_ast;
    fn phasync_ast_pass_exit_status(ast: *mut zend_ast, function: *const c_char);
    fn phasync_ast_pair(kind: u32, first: *mut zend_ast, second: *mut zend_ast) -> *mut zend_ast;
    fn phasync_ast_for(condition: *mut zend_ast, step: *mut zend_ast, body: *mut zend_ast) -> *mut zend_ast;
    fn phasync_ast_append(list: *mut zend_ast, kind: u32, item: *mut zend_ast) -> *mut zend_ast;
}

type Hook = fn(&Php, Node);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `for` and `while`.
    Loop,
    DoWhile,
    Foreach,
    Goto,
    Label,
    Function,
    Class,
    Call,
    Declare,
    /// Variables, arithmetic, comparisons and branches: what the JIT compiles inline.
    Arithmetic,
    Other,
}

#[derive(Clone, Copy)]
pub enum Check {
    /// A call of a function that returns false.
    Call(&'static CStr),
    /// A read of a variable that does not exist, by a name that is not known until then.
    VariableLookup,
}

/// A place in the tree that holds a node.
#[derive(Clone, Copy)]
pub struct Node<'a>(NonNull<*mut zend_ast>, PhantomData<&'a ()>);

impl Node<'_> {
    fn ast(self) -> *mut zend_ast {
        // SAFETY: the place is in the tree, which lives while the hook runs.
        unsafe { self.0.read() }
    }

    pub fn kind(self) -> Kind {
        // SAFETY: every node starts with these two.
        let (kind, attribute) = unsafe { (u32::from((*self.ast()).kind), u32::from((*self.ast()).attr)) };
        use ffi::*;
        #[allow(non_upper_case_globals)]
        match kind {
            _zend_ast_kind_ZEND_AST_FOR | _zend_ast_kind_ZEND_AST_WHILE => Kind::Loop,
            _zend_ast_kind_ZEND_AST_DO_WHILE => Kind::DoWhile,
            _zend_ast_kind_ZEND_AST_FOREACH => Kind::Foreach,
            _zend_ast_kind_ZEND_AST_GOTO => Kind::Goto,
            _zend_ast_kind_ZEND_AST_LABEL => Kind::Label,
            _zend_ast_kind_ZEND_AST_FUNC_DECL | _zend_ast_kind_ZEND_AST_CLOSURE | _zend_ast_kind_ZEND_AST_METHOD => {
                Kind::Function
            }
            _zend_ast_kind_ZEND_AST_CLASS => Kind::Class,
            _zend_ast_kind_ZEND_AST_CALL => Kind::Call,
            _zend_ast_kind_ZEND_AST_DECLARE => Kind::Declare,
            _zend_ast_kind_ZEND_AST_BINARY_OP | _zend_ast_kind_ZEND_AST_ASSIGN_OP if attribute != ZEND_CONCAT => {
                Kind::Arithmetic
            }
            _zend_ast_kind_ZEND_AST_ZVAL
            | _zend_ast_kind_ZEND_AST_VAR
            | _zend_ast_kind_ZEND_AST_CONST
            | _zend_ast_kind_ZEND_AST_CLASS_CONST
            | _zend_ast_kind_ZEND_AST_DIM
            | _zend_ast_kind_ZEND_AST_PROP
            | _zend_ast_kind_ZEND_AST_ASSIGN
            | _zend_ast_kind_ZEND_AST_GREATER
            | _zend_ast_kind_ZEND_AST_GREATER_EQUAL
            | _zend_ast_kind_ZEND_AST_AND
            | _zend_ast_kind_ZEND_AST_OR
            | _zend_ast_kind_ZEND_AST_UNARY_OP
            | _zend_ast_kind_ZEND_AST_UNARY_PLUS
            | _zend_ast_kind_ZEND_AST_UNARY_MINUS
            | _zend_ast_kind_ZEND_AST_CAST
            | _zend_ast_kind_ZEND_AST_PRE_INC
            | _zend_ast_kind_ZEND_AST_PRE_DEC
            | _zend_ast_kind_ZEND_AST_POST_INC
            | _zend_ast_kind_ZEND_AST_POST_DEC
            | _zend_ast_kind_ZEND_AST_CONDITIONAL
            | _zend_ast_kind_ZEND_AST_IF
            | _zend_ast_kind_ZEND_AST_IF_ELEM
            | _zend_ast_kind_ZEND_AST_BREAK
            | _zend_ast_kind_ZEND_AST_CONTINUE
            | _zend_ast_kind_ZEND_AST_RETURN
            | _zend_ast_kind_ZEND_AST_STMT_LIST
            | _zend_ast_kind_ZEND_AST_EXPR_LIST => Kind::Arithmetic,
            _ => Kind::Other,
        }
    }

    pub fn child(self, index: usize) -> Option<Self> {
        let mut count = 0;
        // SAFETY: the node has `count` places at that address, each null or a node.
        unsafe {
            let places = phasync_ast_children(self.ast(), &mut count);
            (index < count as usize && !places.add(index).read().is_null())
                .then(|| Self(NonNull::new_unchecked(places.add(index)), PhantomData))
        }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut count = 0;
        // SAFETY: the node is live.
        unsafe { phasync_ast_children(self.ast(), &mut count) };
        (0..count as usize).filter_map(move |index| self.child(index))
    }

    fn value(&self) -> Option<&Zval> {
        // SAFETY: the node owns its value.
        unsafe { phasync_ast_value(self.ast()).as_ref() }
    }

    /// The text of a name or string literal.
    pub fn text(&self) -> Option<&[u8]> {
        // SAFETY: the value is a string, which the node owns.
        self.value().filter(|value| value.is_string()).map(|value| unsafe { bytes(value.value.str_) })
    }

    /// If this is an `exit`, its argument goes through `function` first.
    pub fn pass_exit_status_through(self, function: &CStr) {
        // SAFETY: the node is live, and the shim builds in the compiler's arena.
        unsafe { phasync_ast_pass_exit_status(self.ast(), function.as_ptr()) };
    }

    pub fn is_zero(self) -> bool {
        self.value().and_then(Zval::long) == Some(0)
    }

    /// Has this loop, or backward goto, do `check` between iterations while the constant `flag` is true.
    pub fn add_check(self, flag: &CStr, check: Check) {
        let function = match check {
            Check::Call(function) => function.as_ptr(),
            Check::VariableLookup => std::ptr::null(),
        };
        assert!(matches!(self.kind(), Kind::Loop | Kind::DoWhile | Kind::Foreach | Kind::Goto));
        use ffi::*;
        // SAFETY: each kind has the children that are used. The shim builds in the compiler's arena, the current one.
        unsafe {
            let check = phasync_ast_check(self.ast(), flag.as_ptr(), function);
            let children = phasync_ast_children(self.ast(), &mut 0);
            let expressions = |list, last| phasync_ast_append(list, _zend_ast_kind_ZEND_AST_EXPR_LIST, last);
            let statements = |list, last| phasync_ast_append(list, _zend_ast_kind_ZEND_AST_STMT_LIST, last);
            let after_check = |statement| statements(statements(null_mut(), check), statement);
            #[allow(non_upper_case_globals)]
            match u32::from((*self.ast()).kind) {
                _zend_ast_kind_ZEND_AST_WHILE => {
                    let (condition, step) = (expressions(null_mut(), *children), expressions(null_mut(), check));
                    self.0.write(phasync_ast_for(condition, step, *children.add(1)));
                }
                _zend_ast_kind_ZEND_AST_FOR => *children.add(2) = expressions(*children.add(2), check),
                _zend_ast_kind_ZEND_AST_DO_WHILE => {
                    *children.add(1) = phasync_ast_pair(_zend_ast_kind_ZEND_AST_OR, check, *children.add(1));
                }
                _zend_ast_kind_ZEND_AST_FOREACH => *children.add(3) = after_check(*children.add(3)),
                _ => self.0.write(after_check(self.ast())),
            }
        }
    }
}

/// Has `hook` see each script's statements before they are compiled, after the hooks before it. For start-up.
pub fn install(php: &Php, hook: Hook) {
    static HOOKS: Global<RefCell<Vec<Hook>>> = Global::new(RefCell::new(Vec::new()));
    static PREVIOUS: Global<Cell<Option<ffi::zend_ast_process_t>>> = Global::new(Cell::new(None));
    unsafe extern "C" fn process(mut root: *mut zend_ast) {
        // SAFETY: the engine compiles on its thread.
        let php = &unsafe { Php::assume() };
        if let Some(previous) = PREVIOUS.get(php).flatten() {
            // SAFETY: called as the engine would have called it.
            unsafe { previous(root) };
        }
        if !root.is_null() {
            for hook in HOOKS.borrow(php).iter() {
                hook(php, Node(NonNull::from(&mut root), PhantomData));
            }
        }
    }
    // Apache starts its modules again on a reload, and the engine does not reset this hook.
    if PREVIOUS.get(php).is_none() {
        // SAFETY: start-up has one thread, and `process` calls the function that it replaces.
        PREVIOUS.set(php, Some(unsafe { (&raw mut ffi::zend_ast_process).replace(Some(process)) }));
    }
    if !HOOKS.borrow(php).iter().any(|known| std::ptr::fn_addr_eq(*known, hook)) {
        HOOKS.borrow_mut(php).push(hook);
    }
}
