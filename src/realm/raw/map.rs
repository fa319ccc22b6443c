//! A realm's map of pointers, through which code finds its run-time caches and its statics.

use std::ffi::c_void;
use std::mem::swap;

use ext_php_rs::ffi::{self, compiler_globals, zend_class_entry, zend_function};

use crate::engine::Php;
use crate::engine::members::{is_user_function, mapped};
use crate::engine::raw::slice;

/// From PHP 8.4, the map starts with some words that the engine's counts leave out.
fn static_words(_: &Php) -> usize {
    // SAFETY: read on PHP's thread. An offset is odd, so its base is one byte below the first of the other words.
    unsafe {
        (compiler_globals.map_ptr_base.addr() + 1 - compiler_globals.map_ptr_real_base.addr()) / size_of::<usize>()
    }
}

/// What each realm's map starts as.
pub struct Template(Vec<usize>);

impl Template {
    /// As long as the running map, and empty.
    pub fn new(php: &Php) -> Self {
        // SAFETY: read on PHP's thread.
        Self(vec![0; static_words(php) + unsafe { compiler_globals.map_ptr_last }])
    }

    /// # Safety
    /// `field` is a map pointer, and what it leads to outlasts this.
    unsafe fn keep<T>(&mut self, field: *const *mut T) {
        // SAFETY: the caller vouches for the field.
        unsafe {
            let word = mapped(field);
            if word.cast_const() != field {
                self.0[(word.addr() - compiler_globals.map_ptr_real_base.addr()) / size_of::<usize>()] = (*word).addr();
            }
        }
    }

    /// Gives every realm the statics and constants that the class has now.
    ///
    /// # Safety
    /// `class` outlasts this.
    pub unsafe fn keep_class(&mut self, class: *const zend_class_entry) {
        // SAFETY: the caller vouches for the class.
        unsafe {
            self.keep(&raw const (*class).static_members_table__ptr);
            self.keep(&raw const (*class).mutable_data__ptr);
        }
    }

    /// Gives every realm the caches and static variables that the function and its closures have now.
    ///
    /// # Safety
    /// `function` outlasts this.
    pub unsafe fn keep_code(&mut self, function: *const zend_function) {
        // SAFETY: the caller vouches for the function, which holds that many others.
        unsafe {
            self.keep(&raw const (*function).common.run_time_cache__ptr);
            if is_user_function(&*function) {
                let code = &(*function).op_array;
                self.keep(&code.static_variables_ptr__ptr);
                for inner in slice(code.dynamic_func_defs, code.num_dynamic_func_defs as usize) {
                    self.keep_code(inner.cast());
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Map {
    /// From malloc(), since the engine reallocates it.
    start: *mut c_void,
    /// How many words it has room for, and how many are in use.
    size: usize,
    last: usize,
}

impl Map {
    pub(super) fn reset(&mut self, php: &Php, Template(words): &Template) {
        self.last = words.len() - static_words(php);
        // SAFETY: the memory is its own, and has room for the words. The engine's map is no shorter than any template.
        unsafe {
            if self.size <= self.last {
                self.size = (compiler_globals.map_ptr_last + 1).next_multiple_of(512);
                self.start = libc::realloc(self.start, (static_words(php) + self.size) * size_of::<usize>());
                assert!(!self.start.is_null(), "out of memory");
            }
            self.start.cast::<usize>().copy_from_nonoverlapping(words.as_ptr(), words.len());
        }
    }

    /// # Safety
    /// It has been reset, and is not dropped or reset before the exchange is undone.
    #[inline]
    pub(super) unsafe fn exchange(&mut self) {
        let compiler = &raw mut compiler_globals;
        // SAFETY: the caller vouches for the map. Compiled code reads the base anew at each use.
        unsafe {
            let bias = (*compiler).map_ptr_base.addr().wrapping_sub((*compiler).map_ptr_real_base.addr());
            (*compiler).map_ptr_base = self.start.wrapping_byte_add(bias);
            swap(&mut (*compiler).map_ptr_real_base, &mut self.start);
            swap(&mut (*compiler).map_ptr_size, &mut self.size);
            swap(&mut (*compiler).map_ptr_last, &mut self.last);
            // The words are numbered for the whole process, and each map has them all.
            if self.last > (*compiler).map_ptr_last {
                ffi::zend_map_ptr_extend(self.last);
            }
        }
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        // SAFETY: the memory is its own.
        unsafe { libc::free(self.start) };
    }
}
