//! The engine's stack of output buffers, as one path through a tree of them that changes at a switch.
//!
//! From the bottom, the stack has the public buffers, then those that capture the running coroutine, then its own.
//! The engine opens and closes handlers as it always does, and `settle` finds out afterwards what it has done.
//!
//! A callback can wait. The stack of its caller is then paused: it comes back with the same levels, since the engine
//! is half way down it. The handler that is running stays that stack's alone, and its buffer goes on with a copy.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;
use std::rc::Rc;

use ext_php_rs::ffi::{self, zend_stack_push};

use super::handlers::{self, ACTIVATED};
use crate::engine::output::{Handler, KNOWN, engines_handlers};
use crate::engine::raw::{output, output_globals, slice};
use crate::engine::{Global, Php, running, value};

pub struct Buffer {
    /// Null once it is closed.
    handler: Cell<Handler>,
    is_public: Cell<bool>,
}

impl Buffer {
    pub fn is_open(&self) -> bool {
        !self.handler.get().is_null()
    }

    /// Returns true if the buffer is open, and not one of those that every coroutine has.
    pub fn is_private(&self) -> bool {
        self.is_open() && !self.is_public.get()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: nothing that holds a buffer can be sent to another thread.
            retire(&unsafe { Php::assume() }, self.handler.get());
        }
    }
}

/// One level of the stack. It owns its handler if that is not its buffer's.
struct Level {
    buffer: Rc<Buffer>,
    handler: Handler,
}

impl Level {
    fn is_copy(&self) -> bool {
        self.handler != self.buffer.handler.get()
    }
}

/// What the engine's stack was when it was last settled.
#[derive(Default)]
struct Stack {
    levels: Vec<Level>,
    /// How many of them the running coroutine does not see, and how many are not its own.
    hidden: usize,
    inherited: usize,
}

static STACK: Global<RefCell<Stack>> = Global::new(RefCell::new(Stack { levels: Vec::new(), hidden: 0, inherited: 0 }));
static PUBLIC: Global<RefCell<Vec<Rc<Buffer>>>> = Global::new(RefCell::new(Vec::new()));
/// Handlers that are no longer needed. Freeing one can run a destructor.
static RETIRED: Global<RefCell<Vec<Handler>>> = Global::new(RefCell::new(Vec::new()));

fn retire(php: &Php, handler: Handler) {
    if value::may_release() {
        RETIRED.borrow_mut(php).push(handler);
    }
}

/// Frees the retired buffers. Call it only where a destructor may run.
pub fn free_retired(php: &mut Php) {
    while let Some(mut handler) = { RETIRED.borrow_mut(php).pop() } {
        // SAFETY: nothing else has it.
        unsafe { ffi::php_output_handler_free(&mut handler) };
    }
}

/// Returns true if a callback is running, or a write that a flush makes.
pub fn is_half_way(php: &Php) -> bool {
    !output().running.is_null() || engines_handlers(php).1.is_some()
}

/// Empties it.
///
/// # Safety
/// `handler` is live, and is not running.
unsafe fn take_content(handler: Handler) -> Vec<u8> {
    // SAFETY: the caller vouches for the handler, whose buffer has that many bytes.
    unsafe { slice((*handler).buffer.data.cast::<u8>(), std::mem::take(&mut (*handler).buffer.used)).to_vec() }
}

impl Stack {
    /// Learns what the engine has opened and closed. Returns what was written to a buffer while it was being closed.
    fn settle(&mut self, php: &Php) -> Vec<u8> {
        let (stacked, flushed) = engines_handlers(php);
        let all = || stacked.iter().copied().chain(flushed);
        // SAFETY: the engine's handlers are live, and so is that of a buffer that it has closed through a copy.
        unsafe {
            let is_same = |(level, handler): &(&Level, Handler)| {
                level.handler == *handler && (**handler).buffer._reserved() & KNOWN != 0
            };
            let (kept, mut late) = (self.levels.iter().zip(all()).take_while(is_same).count(), Vec::new());
            for level in self.levels.drain(kept..) {
                let handler = level.buffer.handler.replace(null_mut());
                if handler != level.handler && !handler.is_null() {
                    late.extend(take_content(handler));
                    retire(php, handler);
                }
                running::touch(php);
            }
            (self.hidden, self.inherited) = (self.hidden.min(kept), self.inherited.min(kept));
            for handler in all().skip(kept) {
                let spare = (*handler).buffer._reserved();
                (*handler).buffer.set__reserved(spare | KNOWN);
                let buffer = Rc::new(Buffer { handler: Cell::new(handler), is_public: Cell::new(false) });
                self.levels.push(Level { buffer, handler });
            }
            if !is_half_way(php) && self.levels.iter().any(Level::is_copy) {
                late.extend(self.merge_copies(php));
            }
            late
        }
    }

    /// Once the callback that paused it has returned.
    fn merge_copies(&mut self, php: &Php) -> Vec<u8> {
        let mut late = Vec::new();
        for index in (0..self.levels.len()).rev().filter(|index| self.levels[*index].is_copy()).collect::<Vec<_>>() {
            let (own, buffer) = (self.levels[index].handler, &self.levels[index].buffer);
            // SAFETY: neither handler is running, and no other stack keeps a buffer's handler across a switch.
            unsafe {
                if buffer.is_open() {
                    let other = buffer.handler.replace(own);
                    let content = take_content(other);
                    handlers::insert(php, own, 0, &content);
                    retire(php, other);
                } else {
                    late.extend(take_content(own));
                    retire(php, self.levels.remove(index).handler);
                    self.hidden -= usize::from(index < self.hidden);
                    self.inherited -= usize::from(index < self.inherited);
                }
            }
        }
        self.install(false);
        late
    }

    /// Settles where no callback may run.
    fn settle_quietly(&mut self, php: &Php) {
        let late = self.settle(php);
        if late.is_empty() {
            return;
        }
        let is_free = |handler: &Handler| !handler.is_null() && *handler != output().running;
        // SAFETY: the handler of an open buffer is live, and so is the data.
        unsafe {
            self.copy_running(php);
            match self.levels.iter().rev().map(|level| level.buffer.handler.get()).find(is_free) {
                Some(handler) => handlers::insert(php, handler, (*handler).buffer.used, &late),
                None => _ = ffi::php_output_write_unbuffered(late.as_ptr().cast(), late.len()),
            }
        }
    }

    /// Gives the buffer whose handler is running another, for everybody else.
    fn copy_running(&self, php: &Php) {
        for level in self.levels.iter().filter(|level| level.handler == output().running && !level.is_copy()) {
            // SAFETY: the handler is live.
            unsafe {
                let copy = handlers::copy(php, level.handler);
                (*copy).buffer.set__reserved(KNOWN);
                level.buffer.handler.set(copy);
            }
        }
    }

    /// Makes it the engine's. `is_flushing` leaves the last handler off the stack, where the engine had it.
    fn install(&self, is_flushing: bool) {
        // SAFETY: each handler is live, and the engine's stack holds only copies of the pointers.
        unsafe {
            let engine = &raw mut output_globals;
            if (*engine).flags & ACTIVATED == 0 {
                return;
            }
            (*engine).handlers.top = 0;
            for level in &self.levels[..self.levels.len() - usize::from(is_flushing)] {
                (*level.handler).level = (*engine).handlers.top;
                zend_stack_push(&raw mut (*engine).handlers, (&raw const level.handler).cast());
            }
            (*engine).active = self.levels.last().map_or(null_mut(), |level| level.handler);
        }
    }
}

/// The buffers that a coroutine has opened, while it is not running.
#[derive(Default)]
pub struct Own {
    buffers: Vec<Rc<Buffer>>,
    paused: Option<Paused>,
}

struct Paused {
    stack: Stack,
    /// Which of its levels have a handler that is not their buffer's.
    copies: Vec<bool>,
    running: Handler,
    is_flushing: bool,
}

impl Own {
    pub fn is_empty(&self) -> bool {
        self.buffers.is_empty() && self.paused.is_none()
    }

    pub fn is_paused(&self) -> bool {
        self.paused.is_some()
    }
}

/// Returns true if the engine has no buffer, and had none when it was last settled.
#[inline]
pub fn is_unused(php: &Php) -> bool {
    output().active.is_null() && STACK.borrow(php).levels.is_empty()
}

/// Takes the running coroutine's buffers. Nothing may be written until `put`. Neither runs PHP code.
pub fn take(php: &Php) -> Own {
    if is_unused(php) {
        return Own::default();
    }
    let mut stack = STACK.borrow_mut(php);
    stack.settle_quietly(php);
    let own = stack.levels[stack.inherited..].iter().filter(|level| level.buffer.is_private());
    let buffers = own.map(|level| level.buffer.clone()).collect();
    let paused = is_half_way(php).then(|| {
        stack.copy_running(php);
        let (copies, is_flushing) =
            (stack.levels.iter().map(Level::is_copy).collect(), engines_handlers(php).1.is_some());
        // SAFETY: a plain field, written on PHP's thread.
        let running = unsafe { (&raw mut output_globals.running).replace(null_mut()) };
        Paused { stack: std::mem::take(&mut *stack), copies, running, is_flushing }
    });
    stack.levels.clear();
    stack.install(false);
    Own { buffers, paused }
}

/// After `take`. Output goes to `own`, then to those of `enclosing` that are still open, then to the public buffers.
pub fn put(php: &Php, has_public: bool, enclosing: &[Rc<Buffer>], own: Own) {
    let (mut stack, mut public) = (STACK.borrow_mut(php), PUBLIC.borrow_mut(php));
    if let Some(paused) = own.paused {
        *stack = paused.stack;
        for (level, _) in stack.levels.iter_mut().zip(paused.copies).filter(|(_, is_copy)| !is_copy) {
            level.handler = level.buffer.handler.get();
            if level.handler.is_null() {
                // SAFETY: without a source, the result passes all on.
                unsafe {
                    level.handler = handlers::copy(php, null_mut());
                    (*level.handler).buffer.set__reserved(KNOWN);
                }
            }
        }
        // SAFETY: a plain field, written on PHP's thread.
        unsafe { output_globals.running = paused.running };
        return stack.install(paused.is_flushing);
    }
    (stack.hidden, stack.inherited) = (0, 0);
    if public.is_empty() && enclosing.is_empty() && own.buffers.is_empty() {
        return;
    }
    let level = |buffer: &Rc<Buffer>| Level { buffer: buffer.clone(), handler: buffer.handler.get() };
    public.retain(|buffer| buffer.is_open());
    let public = if has_public { &public[..] } else { &[] };
    stack.levels.extend(public.iter().chain(enclosing.iter().filter(|buffer| buffer.is_private())).map(level));
    stack.inherited = stack.levels.len();
    stack.hidden = if stack.inherited > public.len() { stack.inherited } else { 0 };
    stack.levels.extend(own.buffers.iter().filter(|buffer| buffer.is_private()).map(level));
    stack.install(false);
}

/// Returns true if the running coroutine has a buffer of its own open.
pub fn has_own(php: &Php) -> bool {
    let mut stack = STACK.borrow_mut(php);
    stack.settle_quietly(php);
    stack.levels.len() > stack.inherited
}

/// The buffers that would capture a coroutine that started now.
pub fn enclosing(php: &Php) -> Vec<Rc<Buffer>> {
    let mut stack = STACK.borrow_mut(php);
    stack.settle_quietly(php);
    stack.levels.iter().map(|level| level.buffer.clone()).filter(|buffer| buffer.is_private()).collect()
}

/// Makes each buffer of the stack one that every coroutine has, sees and may close.
pub fn publish(php: &Php) {
    for buffer in enclosing(php) {
        buffer.is_public.set(true);
        PUBLIC.borrow_mut(php).push(buffer);
    }
    let mut stack = STACK.borrow_mut(php);
    (stack.hidden, stack.inherited) = (0, stack.levels.len());
    running::touch(php);
}

/// Call it before and after a function that works on the stack. May run callbacks.
#[inline]
pub fn settle(php: &mut Php) {
    if !STACK.borrow(php).levels.is_empty() {
        let late = STACK.borrow_mut(php).settle(php);
        if !late.is_empty() {
            // SAFETY: the data outlives the call.
            unsafe { ffi::php_output_write(late.as_ptr().cast(), late.len()) };
        }
        free_retired(php);
    }
}

/// Flushes and closes the running coroutine's own, as the end of a script does.
pub fn end_own(php: &mut Php) {
    while !is_half_way(php) && has_own(php) {
        // SAFETY: the stack has a handler, since it has one of the coroutine's.
        unsafe {
            (*output().active).flags |= ffi::PHP_OUTPUT_HANDLER_REMOVABLE as c_int;
            ffi::php_output_end();
        }
        settle(php);
    }
    free_retired(php);
}

/// How many of the engine's buffers the running coroutine does not see, and whether it sees any.
#[inline]
pub fn hidden(php: &Php) -> (usize, bool) {
    let hidden = STACK.borrow(php).hidden;
    (hidden, output().handlers.top as usize > hidden)
}

/// Runs `action`, which must write nothing and run no PHP code, with only those that it sees.
pub fn without_hidden(php: &mut Php, action: impl FnOnce(&mut Php)) {
    handlers::without_lowest(php, hidden(php).0, action);
}

/// Raises it as the running function's.
pub fn notice(_: &mut Php, message: &CStr) {
    // SAFETY: the message outlives the call.
    unsafe {
        ffi::php_error_docref(c"ref.outcontrol".as_ptr(), ffi::E_NOTICE as c_int, c"%s".as_ptr(), message.as_ptr())
    };
}

/// Call it at the end of the request, once whatever holds a buffer has let go. The engine frees those that it has.
pub fn reset(php: &mut Php) {
    PUBLIC.take(php);
    if value::may_release() {
        free_retired(php);
    }
    RETIRED.take(php);
}

/// Leaves the open buffers to the engine. Call it just before `reset`.
pub fn leave_to_engine(php: &Php) {
    let mut stack = STACK.take(php);
    if value::may_release() {
        stack.settle_quietly(php);
    }
    for level in stack.levels.iter().filter(|level| !level.is_copy()) {
        level.buffer.handler.set(null_mut());
    }
}
