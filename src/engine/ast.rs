//! The syntax tree of a script, between the parser and the compiler.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_ast};
use ext_php_rs::types::Zval;

use super::php::{Global, Php};
use super::raw::{bytes, compiler_globals};

unsafe extern "C" {
    fn phasync_ast_children(ast: *mut zend_ast, count: *mut u32) -> *mut *mut zend_ast;
    fn phasync_ast_value(ast: *mut zend_ast) -> *mut Zval;
    fn phasync_ast_line(ast: *mut zend_ast) -> u32;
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

    /// Runs `build`, whose nodes get the line of this one.
    fn on_its_line(self, build: impl FnOnce() -> *mut zend_ast) -> *mut zend_ast {
        // SAFETY: the node is live, and the compiler is at work on this thread.
        unsafe {
            let line = (&raw mut compiler_globals.zend_lineno).replace(phasync_ast_line(self.ast()) as _);
            let built = build();
            compiler_globals.zend_lineno = line;
            built
        }
    }

    /// If this is an `exit`, its argument goes through `function` first. From PHP 8.4 that is a call like any other.
    #[cfg_attr(php84, allow(unused_variables))]
    pub fn pass_exit_status_through(self, function: &CStr) {
        // SAFETY: such a node has one child, which may be null. The compiler's arena is the current one.
        #[cfg(not(php84))]
        unsafe {
            if u32::from((*self.ast()).kind) == ffi::_zend_ast_kind_ZEND_AST_EXIT {
                let status = phasync_ast_children(self.ast(), &mut 0);
                *status = self.on_its_line(|| {
                    let argument = if (*status).is_null() {
                        ffi::zend_ast_create_zval_from_str(ffi::zend_empty_string)
                    } else {
                        *status
                    };
                    call(function, append(null_mut(), ffi::_zend_ast_kind_ZEND_AST_ARG_LIST, argument))
                });
            }
        }
    }

    pub fn is_zero(self) -> bool {
        self.value().and_then(Zval::long) == Some(0)
    }

    /// Has this loop, or backward goto, do `check` between iterations while the constant `flag` is true.
    pub fn add_check(self, flag: &CStr, check: Check) {
        assert!(matches!(self.kind(), Kind::Loop | Kind::DoWhile | Kind::Foreach | Kind::Goto));
        use ffi::*;
        // SAFETY: each kind has the children that are used. The compiler's arena is the current one.
        unsafe {
            let check = self.on_its_line(|| {
                let unary = |kind, child| zend_ast_create_1(kind as u16, child);
                let flag = || unary(_zend_ast_kind_ZEND_AST_CONST, qualified_name(flag));
                let action = match check {
                    Check::Call(function) => {
                        call(function, zend_ast_create_list_0(_zend_ast_kind_ZEND_AST_ARG_LIST as u16))
                    }
                    Check::VariableLookup => {
                        unary(_zend_ast_kind_ZEND_AST_ISSET, unary(_zend_ast_kind_ZEND_AST_VAR, flag()))
                    }
                };
                zend_ast_create_2(_zend_ast_kind_ZEND_AST_AND as u16, flag(), action)
            });
            let children = phasync_ast_children(self.ast(), &mut 0);
            let expressions = |list, last| append(list, _zend_ast_kind_ZEND_AST_EXPR_LIST, last);
            let statements = |list, last| append(list, _zend_ast_kind_ZEND_AST_STMT_LIST, last);
            let after_check = |statement| statements(statements(null_mut(), check), statement);
            #[allow(non_upper_case_globals)]
            match u32::from((*self.ast()).kind) {
                _zend_ast_kind_ZEND_AST_WHILE => {
                    let (condition, step) = (expressions(null_mut(), *children), expressions(null_mut(), check));
                    let kind = _zend_ast_kind_ZEND_AST_FOR as u16;
                    self.0.write(zend_ast_create_4(kind, null_mut(), condition, step, *children.add(1)));
                }
                _zend_ast_kind_ZEND_AST_FOR => *children.add(2) = expressions(*children.add(2), check),
                _zend_ast_kind_ZEND_AST_DO_WHILE => {
                    *children.add(1) = zend_ast_create_2(_zend_ast_kind_ZEND_AST_OR as u16, check, *children.add(1));
                }
                _zend_ast_kind_ZEND_AST_FOREACH => *children.add(3) = after_check(*children.add(3)),
                _ => self.0.write(after_check(self.ast())),
            }
        }
    }
}

/// # Safety
/// The compiler is at work.
unsafe fn qualified_name(text: &CStr) -> *mut zend_ast {
    // SAFETY: the node takes over the new string.
    unsafe {
        let name = ffi::zend_ast_create_zval_from_str(ffi::ext_php_rs_zend_string_init(
            text.as_ptr(),
            text.count_bytes(),
            false,
        ));
        (*name).attr = ffi::ZEND_NAME_FQ as u16;
        name
    }
}

/// # Safety
/// The compiler is at work, and `arguments` is a list of its own.
unsafe fn call(function: &CStr, arguments: *mut zend_ast) -> *mut zend_ast {
    // SAFETY: the caller vouches for both.
    unsafe { ffi::zend_ast_create_2(ffi::_zend_ast_kind_ZEND_AST_CALL as u16, qualified_name(function), arguments) }
}

/// # Safety
/// The compiler is at work, and the nodes are its own. A null list is an empty one of that kind.
unsafe fn append(list: *mut zend_ast, kind: u32, item: *mut zend_ast) -> *mut zend_ast {
    // SAFETY: the caller vouches for the nodes.
    unsafe {
        if list.is_null() { ffi::zend_ast_create_list_1(kind as u16, item) } else { ffi::zend_ast_list_add(list, item) }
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
