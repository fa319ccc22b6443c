//! Objects that have Rust state, and up to three closures that the cycle collector can see.

use std::any::Any;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_object, zend_object_handlers};
use ext_php_rs::types::Zval;

use super::object::{Closure, Object};

const CLOSURES: usize = 3;

#[repr(C)]
struct Storage {
    state: Option<Box<dyn Any>>,
    closures: [Zval; CLOSURES],
    object: zend_object,
}

static mut HANDLERS: MaybeUninit<zend_object_handlers> = MaybeUninit::uninit();

fn handlers() -> *mut zend_object_handlers {
    (&raw mut HANDLERS).cast()
}

fn storage(object: *mut zend_object) -> *mut Storage {
    object.wrapping_byte_sub(offset_of!(Storage, object)).cast()
}

unsafe extern "C" fn create(class: *mut zend_class_entry) -> *mut zend_object {
    // SAFETY: the block has room for the object and what is in front of it, and the engine has zeroed the latter.
    unsafe {
        let storage = ffi::ext_php_rs_zend_object_alloc(size_of::<Storage>(), class).cast::<Storage>();
        let object = &raw mut (*storage).object;
        (&raw mut (*storage).state).write(None);
        ffi::zend_object_std_init(object, class);
        (*object).handlers = handlers();
        object
    }
}

unsafe extern "C" fn free(object: *mut zend_object) {
    // SAFETY: the engine empties an object of `create` once.
    unsafe {
        drop((&raw mut (*storage(object)).state).replace(None));
        drop((&raw mut (*storage(object)).closures).replace([const { Zval::new() }; CLOSURES]));
        ffi::zend_object_std_dtor(object);
    }
}

unsafe extern "C" fn children(object: *mut zend_object, values: *mut *mut Zval, count: *mut c_int) -> *mut HashTable {
    // SAFETY: the engine passes an object of `create`, and places for the result.
    unsafe { (*values, *count) = ((&raw mut (*storage(object)).closures).cast(), CLOSURES as c_int) };
    null_mut()
}

/// # Safety
/// `class` is final, has just been declared, and has no objects.
pub(super) unsafe fn adapt(class: *mut zend_class_entry) {
    // SAFETY: classes are declared at start-up, which has one thread.
    unsafe {
        handlers().write(zend_object_handlers {
            offset: offset_of!(Storage, object) as c_int,
            free_obj: Some(free),
            get_gc: Some(children),
            clone_obj: None,
            compare: Some(ffi::zend_objects_not_comparable),
            ..(&raw const ffi::std_object_handlers).read()
        });
        (*class).__bindgen_anon_2.create_object = Some(create);
        (*class).ce_flags |= ffi::ZEND_ACC_NOT_SERIALIZABLE | ffi::ZEND_ACC_NO_DYNAMIC_PROPERTIES;
    }
}

/// None unless the object's class is native.
#[inline]
fn storage_of(object: &Object) -> Option<*mut Storage> {
    // SAFETY: the object is live.
    (unsafe { (*object.as_ptr()).handlers } == handlers()).then(|| storage(object.as_ptr()))
}

/// An object whose state is a `T`.
pub struct Native<T> {
    object: Object,
    state: PhantomData<T>,
}

impl<T> Clone for Native<T> {
    fn clone(&self) -> Self {
        Self { object: self.object.clone(), state: PhantomData }
    }
}

impl<T: 'static> Native<T> {
    /// None unless `object` has been given a `T`.
    #[inline]
    pub fn new(object: Object) -> Option<Self> {
        // SAFETY: the object has that storage.
        let has_state = unsafe { (*storage_of(&object)?).state.as_deref()? }.is::<T>();
        has_state.then_some(Self { object, state: PhantomData })
    }

    /// Gives a new object its state. It does nothing to an object that has one.
    pub fn attach<const N: usize>(this: &Object, state: T, closures: [&Closure; N]) {
        // SAFETY: the object has that storage, and nothing borrows from it while it has no state.
        unsafe {
            let Some(storage) = storage_of(this).filter(|storage| (**storage).state.is_none()) else { return };
            (*storage).state = Some(Box::new(state));
            for (place, closure) in (*storage).closures.iter_mut().zip(closures) {
                *place = closure.object().to_zval();
            }
        }
    }

    /// Makes another object of the same class, without its constructor.
    pub fn sibling(&self, state: T) -> Self {
        // SAFETY: the class is native, and `create` gives a reference.
        let object = unsafe { Object::adopt(NonNull::new_unchecked(create(self.object.class()))) };
        Self::attach(&object, state, []);
        Self { object, state: PhantomData }
    }

    pub fn into_object(self) -> Object {
        self.object
    }

    #[inline]
    pub fn state(&self) -> &T {
        // SAFETY: `new` saw a `T` there, and no other state can take its place.
        unsafe {
            let state = (*storage(self.object.as_ptr())).state.as_deref().expect("a held object is not freed");
            &*std::ptr::from_ref(state).cast()
        }
    }

    #[inline]
    pub fn closure(&self, index: usize) -> Closure {
        // SAFETY: the object has that storage.
        let value = unsafe { &(*storage(self.object.as_ptr())).closures[index] };
        Object::of(value).and_then(Closure::new).expect("it was attached")
    }
}
