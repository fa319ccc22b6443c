//! A request's superglobals, and the other arrays in which PHP keeps its variables.

use std::cell::Cell;
use std::mem::zeroed;
use std::ptr::{null_mut, swap};

use ext_php_rs::ffi::{self, core_globals, zend_auto_global, zend_constant, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::raw::{self, find, globals, kind};
use crate::engine::{Global, Php, data, hash};

/// In the order in which they are made.
const NAMES: [&str; 8] = ["_GET", "_POST", "_COOKIE", "_SERVER", "_REQUEST", "_FILES", "_ENV", "_SESSION"];
const ENV: usize = 6;
const SESSION: usize = 7;

/// ext/filter installs no header. Its globals start with a copy of the POST, GET, COOKIE, ENV and SERVER arrays.
type Filtered = [Zval; 5];

static KEYS: Global<Cell<[*mut zend_string; 8]>> = Global::new(Cell::new([null_mut(); 8]));
static MAKERS: Global<Cell<[ffi::zend_auto_global_callback; ENV]>> = Global::new(Cell::new([None; ENV]));
static FILTERED: Global<Cell<*mut Filtered>> = Global::new(Cell::new(null_mut()));

/// Call it at start-up, once every module has been loaded.
pub fn prepare(php: &Php) {
    KEYS.set(php, NAMES.map(|name| raw::permanent_string(name.as_bytes())));
    // SAFETY: the table holds pointers to such records, and the entry is live.
    unsafe {
        let maker = |index: usize| find::<zend_auto_global>(ffi::compiler_globals.auto_globals, NAMES[index]);
        MAKERS.set(php, std::array::from_fn(|index| maker(index)?.as_ref().auto_global_callback));
        // This setting has the address of those globals, and the place of the field after the arrays.
        let setting = raw::setting(php, "filter.default").filter(|it| (**it).mh_arg1.addr() == size_of::<Filtered>());
        FILTERED.set(php, setting.map_or(null_mut(), |setting| (*setting).mh_arg2.cast()));
    }
}

pub struct Superglobals {
    variables: [Zval; 8],
    http_globals: [Zval; 6],
    filtered: Filtered,
    /// The session module changes the constant SID in place. A realm has its own, and then this is None.
    session_id: Option<Zval>,
}

impl Superglobals {
    pub fn new(php: &Php, has_realm: bool) -> Self {
        // SAFETY: a value of zeros is undefined.
        let (variables, http_globals, filtered) = unsafe { zeroed() };
        Self { variables, http_globals, filtered, session_id: (!has_realm).then(|| data::string(php, [])) }
    }

    /// Those in the table of global variables, which is the isolate's.
    #[inline]
    pub fn exchange_variables(&mut self, php: &Php) {
        // SAFETY: the engine's tables are live. This moves values, and releases none.
        unsafe {
            if let Some(kept) = &mut self.session_id
                && let Some(mut constant) = find::<zend_constant>((*globals()).zend_constants, "SID")
                && let value = &mut constant.as_mut().value
                && value.u2.constant_flags >> 8 != ffi::PHP_USER_CONSTANT
                && kind(value) == ffi::IS_STRING
            {
                hash::swap_values(value, kept);
            }
            let table = &raw mut (*globals()).symbol_table;
            for (kept, key) in self.variables.iter_mut().zip(KEYS.get(php)) {
                if let Some(entry) = ffi::zend_hash_find_known_hash(table, key).as_mut() {
                    hash::swap_values(if kind(entry) == ffi::IS_INDIRECT { &mut *entry.value.zv } else { entry }, kept);
                    if kind(entry) == ffi::IS_UNDEF {
                        entry.u1.type_info = ffi::IS_NULL;
                        ffi::zend_hash_del(table, key);
                    }
                } else if kind(kept) != ffi::IS_UNDEF {
                    ffi::zend_hash_add_new(table, key, kept);
                    kept.u1.type_info = ffi::IS_UNDEF;
                }
            }
        }
    }

    /// Those that PHP and ext/filter keep for themselves.
    #[inline]
    pub fn exchange_arrays(&mut self, php: &Php) {
        // SAFETY: this moves values, on PHP's thread.
        unsafe {
            swap(&raw mut core_globals.http_globals, &mut self.http_globals);
            if let Some(filtered) = FILTERED.get(php).as_mut() {
                swap(filtered, &mut self.filtered);
            }
        }
    }

    /// While it is in the engine, this is the process's `$_ENV`, if that has been made.
    pub fn environment(&self) -> Option<Zval> {
        Some(&self.http_globals[ffi::TRACK_VARS_ENV as usize]).filter(|it| it.is_array()).map(Zval::shallow_clone)
    }
}

/// Makes the running request's. php_hash_environment() would have the compiler make some of them again, in whichever
/// request is then running.
///
/// # Safety
/// The request has been activated, and has none yet.
pub unsafe fn make(php: &mut Php, server: &Zval, environment: Option<Zval>) {
    let keys = KEYS.get(php);
    // SAFETY: each maker is called as the engine would call it. Each place is empty, and takes over a reference.
    unsafe {
        for (make, key) in MAKERS.get(php).into_iter().zip(keys) {
            make.map(|make| make(key));
        }
        if let Some(mut environment) = environment.map(std::mem::ManuallyDrop::new) {
            (&raw mut core_globals.http_globals[ffi::TRACK_VARS_ENV as usize]).write(environment.shallow_clone());
            ffi::zend_hash_update(&raw mut (*globals()).symbol_table, keys[ENV], &mut *environment);
        }
        if let Some([.., of_server]) = FILTERED.get(php).as_mut() {
            std::ptr::write(of_server, server.shallow_clone());
        }
    }
}

pub fn unset_session(php: &mut Php) {
    // SAFETY: the engine's table is live.
    unsafe { ffi::zend_hash_del_ind(&raw mut (*globals()).symbol_table, KEYS.get(php)[SESSION]) };
}
