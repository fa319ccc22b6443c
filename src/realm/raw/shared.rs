//! The library's code, which every realm has, with one set of statics and run-time caches for all.
//!
//! A hit in a cache skips making the callee's own cache. So all of the library's are made beforehand, and each realm's
//! map starts with them. What one of them learns of an application's class is forgotten at each switch.

use ext_php_rs::ffi::{self, Bucket, zend_class_entry, zend_function};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Code, Instruction};
use super::map::Template;
use super::mentions;
use super::tables::{self, Base, CLASSES, Entry, FUNCTIONS, entry};
use crate::engine::hash::{buckets, pointer};
use crate::engine::members::{has_statics, is_user_class, is_user_function, mapped, methods};
use crate::engine::raw::{bytes, globals, permanent_string};
use crate::engine::{Php, census, exception, unwind};

/// The library's files, each with whether it calls methods that an application may have written.
pub type Files = FxHashMap<Vec<u8>, bool>;

pub struct SharedCode {
    pub base: Base,
    pub map: Template,
    /// The built-in and preloaded ones of which each realm has its own statics or constants.
    pub functions: Vec<*mut zend_function>,
    pub classes: Vec<*mut zend_class_entry>,
    files: FxHashSet<Vec<u8>>,
    /// Those of the library's functions and classes, in lower case.
    names: FxHashSet<Vec<u8>>,
    /// The library's, as the census numbers them.
    numbers: FxHashSet<u32>,
    caches: Caches,
}

#[derive(Default)]
struct Caches {
    all: Vec<*mut [usize]>,
    /// The words of those caches that may have a class of an application.
    sites: Vec<*mut usize>,
}

/// # Safety
/// `bucket` is of the engine's table with that index.
unsafe fn file_of<'a>(table: usize, bucket: &Bucket) -> Option<&'a [u8]> {
    // SAFETY: the bucket holds a function or a class, whose type is checked first, and which owns the name.
    unsafe {
        match table {
            FUNCTIONS => pointer::<zend_function>(bucket)
                .filter(|it| is_user_function(&**it))
                .map(|it| bytes((*it).op_array.filename)),
            CLASSES => pointer::<zend_class_entry>(bucket)
                .filter(|it| is_user_class(&**it))
                .map(|it| bytes((*it).info.user.filename)),
            _ => None,
        }
    }
}

/// Returns true if the class has statics or constants that each request has for itself.
fn has_values(class: &zend_class_entry) -> bool {
    class.default_static_members_count > 0
        || !class.mutable_data__ptr.is_null()
        || class.ce_flags & ffi::ZEND_HAS_STATIC_IN_METHODS != 0
}

impl SharedCode {
    /// Outside any realm. `disabled` names the built-in functions that no realm has.
    pub fn new(php: &mut Php, files: &Files, disabled: &[&str]) -> Self {
        // SAFETY: the engine's tables hold these, and what is declared there lasts as long as PHP's request.
        unsafe {
            let state = &*globals();
            let counts =
                [state.persistent_functions_count, state.persistent_classes_count, state.persistent_constants_count];
            let is_librarys =
                |table, bucket: &Bucket| file_of(table, bucket).is_some_and(|file| files.contains_key(file));
            let mut entries: [Vec<Entry>; 3] = std::array::from_fn(|table| {
                let all = buckets(tables::running(php)[table]).iter().enumerate();
                let shared = all.filter(|(at, bucket)| *at < counts[table] as usize || is_librarys(table, bucket));
                shared.filter(|(_, bucket)| pointer::<()>(bucket).is_some()).map(|(_, bucket)| entry(bucket)).collect()
            });
            let split = |table: usize| -> (Vec<&Entry>, Vec<&Entry>) {
                entries[table].iter().partition(|entry| is_librarys(table, entry))
            };
            let ((own_functions, other_functions), (own_classes, other_classes)) = (split(FUNCTIONS), split(CLASSES));
            let own_names = own_functions.iter().chain(&own_classes).map(|entry| bytes(entry.key).to_vec()).collect();
            let [mut own_classes, mut other_classes] = [own_classes, other_classes].map(|entries| {
                entries.iter().filter_map(|entry| pointer::<zend_class_entry>(entry)).collect::<Vec<_>>()
            });
            for classes in [&mut own_classes, &mut other_classes] {
                classes.sort_unstable();
                classes.dedup();
            }
            let [own_functions, mut other_functions] = [own_functions, other_functions]
                .map(|entries| entries.iter().filter_map(|entry| pointer::<zend_function>(entry)).collect::<Vec<_>>());
            let mut code: Vec<_> = own_classes.iter().flat_map(|class| methods(*class)).chain(own_functions).collect();
            code.sort_unstable();
            code.dedup();

            let names = entries[CLASSES].iter().map(|entry| bytes(entry.key)).collect();
            let caches = pin(php, &own_classes, &code, files, &names);
            let mut map = Template::new(php);
            for class in &own_classes {
                map.keep_class(*class);
            }
            // An observer has a cache for each built-in function too.
            let others = other_classes.iter().flat_map(|class| methods(*class)).chain(other_functions.iter().copied());
            for function in others.filter(|function| !is_user_function(&**function)).chain(code) {
                map.keep_code(function);
            }

            other_functions.retain(|function| has_statics(&**function));
            other_classes.retain(|class| has_values(&**class));
            for entry in &mut entries[FUNCTIONS] {
                let name = bytes(entry.key);
                if file_of(FUNCTIONS, entry).is_none() && disabled.iter().any(|one| one.as_bytes() == name) {
                    // No name finds such a key, and no list shows it.
                    entry.key = permanent_string(&[b"\0", name].concat());
                    entry.h = (*entry.key).h;
                }
            }
            Self {
                base: Base::new(entries),
                functions: other_functions,
                classes: other_classes,
                files: files.keys().cloned().collect(),
                names: own_names,
                numbers: own_classes.into_iter().map(census::class_number).collect(),
                map,
                caches,
            }
        }
    }

    /// Takes a class as the census numbers it.
    pub fn has_class(&self, class: u32) -> bool {
        self.numbers.contains(&class)
    }

    /// Whether the library has a function or a class of that name.
    pub fn has_name(&self, name: &[u8]) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
    }

    /// Whether the innermost PHP code is the library's.
    pub fn is_calling(&self, php: &Php) -> bool {
        self.files.contains(unwind::running_file(php))
    }

    #[inline]
    pub fn forget_application(&self, _: &Php) {
        for site in &self.caches.sites {
            // SAFETY: it is a word of a cache that lasts, and null is a miss.
            unsafe { site.write(0) };
        }
    }

    /// Has every cache forget the classes at the addresses that `is_gone` picks.
    pub fn forget_classes(&self, _: &Php, is_gone: impl Fn(usize) -> bool) {
        for cache in &self.caches.all {
            // SAFETY: the cache lasts, no PHP code is running, and null is a miss.
            for word in unsafe { &mut **cache }.iter_mut().filter(|word| **word != 0 && is_gone(**word)) {
                *word = 0;
            }
        }
    }
}

/// Makes their statics, constants and caches. `names` are those of the classes that every realm has, in lower case.
///
/// # Safety
/// The classes and functions last as long as PHP's request.
unsafe fn pin(
    php: &mut Php,
    classes: &[*mut zend_class_entry],
    code: &[*mut zend_function],
    files: &Files,
    names: &FxHashSet<&[u8]>,
) -> Caches {
    let mut caches = Caches::default();
    // SAFETY: the caller vouches for them.
    unsafe {
        for &class in classes.iter().filter(|class| (***class).ce_flags & ffi::ZEND_ACC_LINKED != 0) {
            // A constant of an extension that is not loaded fails here, and again wherever it is used.
            exception::aside(php, |_| {
                ffi::zend_update_class_constants(class);
                ffi::zend_clear_exception();
                Ok(())
            });
            let statics = *mapped(&raw const (*class).static_members_table__ptr);
            if (*class).default_static_members_count > 0 && statics.is_null() {
                ffi::zend_class_init_statics(class);
            }
        }
        for &function in code.iter().filter(|function| is_user_function(&***function)) {
            let calls_application = files.get(bytes((*function).op_array.filename)) == Some(&true);
            caches.add(function.cast(), calls_application, names);
        }
    }
    caches.sites.sort_unstable();
    caches.sites.dedup();
    caches
}

impl Caches {
    /// Its calls of built-in functions are looked up now, so that a page's `disable_functions` does not reach them.
    ///
    /// # Safety
    /// `code` lasts as long as PHP's request.
    unsafe fn add(&mut self, code: *mut ffi::zend_op_array, calls_application: bool, names: &FxHashSet<&[u8]>) {
        // SAFETY: the caller vouches for the code. The start of a call has an offset in the cache as its result.
        unsafe {
            ffi::zend_init_func_run_time_cache(code);
            let statics = mapped(&raw mut (*code).static_variables_ptr__ptr);
            if has_statics(&*code.cast()) && (*code).fn_flags & ffi::ZEND_ACC_CLOSURE == 0 && (*statics).is_null() {
                *statics = ffi::zend_array_dup((*code).static_variables);
            }
            let code = Code(&*code);
            let cache = code.cache();
            self.all.push(std::ptr::slice_from_raw_parts_mut(cache, code.0.cache_size as usize / size_of::<usize>()));
            mentions::each(code, |mention| {
                let name = &mention.name().to_ascii_lowercase()[..];
                if !names.contains(name) && !matches!(name, b"self" | b"parent") {
                    self.sites.extend(mention.words());
                }
            });
            for instruction in code.instructions() {
                let (op, word) = (instruction.0, cache.wrapping_byte_add(instruction.0.result.num as usize));
                let calls_method = u32::from(op.opcode) == ffi::ZEND_INIT_METHOD_CALL
                    && u32::from(op.op1_type) != ffi::IS_UNUSED
                    && u32::from(op.op2_type) == ffi::IS_CONST;
                if let Some(callee) = built_in_callee(instruction) {
                    word.cast::<*mut zend_function>().write(callee);
                } else if calls_application && calls_method {
                    self.sites.push(word);
                }
            }
            for inner in code.inner() {
                self.add(inner.as_ptr().cast_mut(), calls_application, names);
            }
        }
    }
}

fn built_in_callee(instruction: Instruction) -> Option<*mut zend_function> {
    // The name as it is written is followed by its lower case, and in a namespace by that of the global function.
    let keys = match instruction.0.opcode.into() {
        ffi::ZEND_INIT_FCALL => 0..1,
        ffi::ZEND_INIT_FCALL_BY_NAME => 1..2,
        ffi::ZEND_INIT_NS_FCALL_BY_NAME => 1..3,
        _ => return None,
    };
    let name = std::ptr::from_ref(instruction.literal(instruction.0.op2_type, instruction.0.op2)?);
    // SAFETY: those literals are strings, and the table holds pointers to functions.
    unsafe {
        let find = |index| ffi::zend_hash_find((*globals()).function_table, (*name.add(index)).value.str_).as_ref();
        Some(keys.into_iter().find_map(find)?.value.func).filter(|callee| !is_user_function(&**callee))
    }
}
