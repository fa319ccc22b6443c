//! Links the application's frames past the library's for as long as PHP takes to make an exception and its trace.

use std::cell::Cell;
use std::ptr::null_mut;

use ext_php_rs::ffi::{
    zend_ce_error_exception, zend_ce_exception, zend_class_entry, zend_execute_data, zend_function, zend_object,
};

use crate::engine::raw::{INTERNAL, bytes, compiler_globals, globals, pointers};
use crate::engine::{Global, Php};
use crate::runtime::library::Library;

type Create = unsafe extern "C" fn(*mut zend_class_entry) -> *mut zend_object;
type Choose = fn(&Php) -> Option<&'static Library>;

/// Each takes some 400 bytes of the C stack. The frames of runs that are nested more deeply stay.
const MAX_STAND_INS: u32 = 16;

/// PHP's own functions: that of Exception and Error, and that of ErrorException.
static ORIGINALS: Global<Cell<Option<[Create; 2]>>> = Global::new(Cell::new(None));
static CHOOSE: Global<Cell<Choose>> = Global::new(Cell::new(|_| None));

/// Classes that are declared later inherit the wrapper. `choose` gives the library whose frames are to be left out.
pub fn wrap_creation(php: &mut Php, choose: Choose) {
    // SAFETY: at start-up the table has only built-in classes, which are this process's to write.
    unsafe {
        let [Some(plain), Some(of_errors)] =
            [zend_ce_exception, zend_ce_error_exception].map(|class| (*class).__bindgen_anon_2.create_object)
        else {
            return;
        };
        ORIGINALS.set(php, Some([plain, of_errors]));
        CHOOSE.set(php, choose);
        for mut class in pointers::<zend_class_entry>(compiler_globals.class_table) {
            let create = &mut class.as_mut().__bindgen_anon_2.create_object;
            if create.is_some_and(|create| std::ptr::fn_addr_eq(create, plain)) {
                *create = Some(create_exception::<0>);
            } else if create.is_some_and(|create| std::ptr::fn_addr_eq(create, of_errors)) {
                *create = Some(create_exception::<1>);
            }
        }
    }
}

unsafe extern "C" fn create_exception<const ORIGINAL: usize>(class: *mut zend_class_entry) -> *mut zend_object {
    // SAFETY: the engine calls this on its thread with a live class, and the running frames stay for the call.
    unsafe {
        let php = &Php::assume();
        let Some(originals) = ORIGINALS.get(php) else { return null_mut() };
        let create = || originals[ORIGINAL](class);
        match CHOOSE.get(php)(php) {
            // A hook on `$file` or `$line` is PHP code, which must not run while frames are unlinked.
            #[cfg(php84)]
            Some(_) if (*class).num_hooked_props > 0 => create(),
            Some(library) => with_stand_ins(library, (*globals()).current_execute_data, MAX_STAND_INS, &create),
            None => create(),
        }
    }
}

enum Owner {
    Application,
    Library,
    /// A built-in function, or the bottom of a Fiber.
    Engine,
    /// What `yield from` leaves. PHP copies its link as it takes a trace, so that must stay as it is.
    Placeholder,
}

/// # Safety
/// `frame` is live.
#[inline]
unsafe fn owner(library: &Library, frame: *const zend_execute_data) -> Owner {
    // SAFETY: a frame's function outlives it, and PHP code owns the name of its file.
    unsafe {
        match (*frame).func.as_ref() {
            None => Owner::Placeholder,
            Some(function) if function.type_ == INTERNAL => Owner::Engine,
            Some(function) if library.has_file(bytes(function.op_array.filename)) => Owner::Library,
            Some(_) => Owner::Application,
        }
    }
}

/// From `frame` down, finds the first frame of the application that the library has called, and the outermost of the
/// library's frames between that and the application's next.
///
/// # Safety
/// `frame` is null or live.
unsafe fn next_gap(library: &Library, mut frame: *mut zend_execute_data) -> Option<[*mut zend_execute_data; 2]> {
    let (mut callee, mut gap) = (None, None);
    // SAFETY: the frames below a live frame are live.
    unsafe {
        while !frame.is_null() {
            match owner(library, frame) {
                Owner::Application | Owner::Placeholder if gap.is_some() => break,
                Owner::Application => callee = Some(frame),
                Owner::Placeholder => callee = None,
                Owner::Library => gap = callee.map(|callee| [callee, frame]),
                Owner::Engine => {}
            }
            frame = (*frame).prev_execute_data;
        }
    }
    gap
}

/// Calls `create` while a stand-in, which has a name and no file, takes the place of each gap from `first` down.
///
/// # Safety
/// `first` is null or live, and `create` runs no PHP code. A fatal error in it must end the script for good.
unsafe fn with_stand_ins(
    library: &Library,
    first: *mut zend_execute_data,
    most: u32,
    create: &impl Fn() -> *mut zend_object,
) -> *mut zend_object {
    // SAFETY: both frames are live. All zeros are a valid frame and function, and the link to them ends before they do.
    unsafe {
        let Some([callee, entry]) = next_gap(library, first).filter(|_| most > 0) else { return create() };
        let mut function: zend_function = std::mem::zeroed();
        function.common.type_ = INTERNAL;
        function.common.function_name = (*(*entry).func).common.function_name;
        function.common.scope = (*(*entry).func).common.scope;
        let mut stand_in: zend_execute_data = std::mem::zeroed();
        stand_in.func = &raw mut function;
        stand_in.prev_execute_data = (*entry).prev_execute_data;
        // Only `$this`: no arguments, and none of the flags of the call.
        (stand_in.This.value, stand_in.This.u1.type_info) = ((*entry).This.value, (*entry).This.u1.type_info & 0xff);
        let link = (&raw mut (*callee).prev_execute_data).replace(&raw mut stand_in);
        let exception = with_stand_ins(library, (*entry).prev_execute_data, most - 1, create);
        (*callee).prev_execute_data = link;
        exception
    }
}
