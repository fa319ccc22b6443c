//! Reads and writes the declared properties of a PHP object in place, at the cost of a field of a struct.
//!
//! PHP code can put anything in them, so each read checks the type, and takes a wrong one for 0 or null.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_empty_array, zend_object, zend_property_info};
use ext_php_rs::types::Zval;

use super::call::Call;
use super::exception::{self, Kind, Result};
use super::members::is_typed;
use super::object::{Closure, Object, zend_get_closure_method_def};
use super::php::{Global, Php};
use super::raw::{bytes, find, kind, phasync_is_instance, phasync_prefetch, phasync_release, phasync_separate_array};
use super::value;

unsafe extern "C" {
    fn zend_get_closure_this_ptr(closure: *const Zval) -> *const Zval;
}

/// A counted reference to an object that others hold too. Unlike `Object`, dropping it while they do runs nothing,
/// not even the cycle collector.
#[derive(PartialEq, Eq)]
pub struct Shared(NonNull<zend_object>);

impl Shared {
    /// # Safety
    /// The caller gives up a reference to `object`.
    pub unsafe fn adopt(object: NonNull<zend_object>) -> Self {
        Self(object)
    }

    pub fn pointer(&self) -> NonNull<zend_object> {
        self.0
    }

    pub fn as_ptr(&self) -> *mut zend_object {
        self.0.as_ptr()
    }

    pub fn class(&self) -> *mut zend_class_entry {
        // SAFETY: this reference keeps the object alive.
        unsafe { (*self.as_ptr()).ce }
    }

    /// Calls the method that `method` was made of, with this object as `$this`. A method of another class is an Error.
    pub fn call<const N: usize>(&self, php: &mut Php, method: &Closure, mut arguments: [Zval; N]) -> Result<Zval> {
        const NO_METHOD: u32 = ffi::ZEND_ACC_STATIC | ffi::ZEND_ACC_CALL_VIA_TRAMPOLINE;
        let (class, mut result) = (self.class(), Zval::new());
        // SAFETY: both objects are live, `method` is a Closure, and the engine copies the arguments.
        unsafe {
            let method = zend_get_closure_method_def(method.object().as_ptr()).cast_mut();
            if (*method).common.scope != class || (*method).common.fn_flags & NO_METHOD != 0 {
                let name = String::from_utf8_lossy(bytes((*class).name));
                return Err(exception::throw(php, Kind::Error, &format!("The closure is no method of {name}")));
            }
            let (arguments, named) = (arguments.as_mut_ptr(), std::ptr::null_mut());
            ffi::zend_call_known_function(method, self.as_ptr(), class, &mut result, N as u32, arguments, named);
        }
        exception::check().map(|()| result)
    }

    /// How many references it has, with this one.
    #[inline]
    pub fn count(&self) -> u32 {
        // SAFETY: this reference keeps the object alive.
        unsafe { (*self.as_ptr()).gc.refcount }
    }

    #[inline]
    pub fn into_zval(self) -> Zval {
        let mut value = Zval::new();
        value.value.obj = std::mem::ManuallyDrop::new(self).as_ptr();
        value.u1.type_info = ffi::IS_OBJECT_EX;
        value
    }
}

impl Clone for Shared {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: this reference keeps the object alive.
        unsafe { (*self.as_ptr()).gc.refcount += 1 };
        Self(self.0)
    }
}

impl Drop for Shared {
    #[inline]
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: gives up this reference.
            unsafe { if self.count() > 1 { (*self.as_ptr()).gc.refcount -= 1 } else { phasync_release(self.as_ptr()) } }
        }
    }
}

/// A place that holds a value, and lasts for `'a`. Other code may assign to it meanwhile, so each method reads it
/// afresh, and gives a copy or a counted reference.
#[derive(Clone, Copy)]
pub struct View<'a>(*const Zval, PhantomData<&'a Zval>);

/// Drops `value` without a call, if it is null or a number.
#[inline]
pub fn discard(value: Zval) {
    if kind(&value) <= ffi::IS_DOUBLE {
        std::mem::forget(value);
    }
}

impl<'a> View<'a> {
    pub const NULL: View<'static> = {
        const NULL: &Zval = &Zval::new();
        View::new(NULL)
    };

    #[inline]
    pub const fn new(value: &'a Zval) -> Self {
        Self(value, PhantomData)
    }

    /// # Safety
    /// Nothing assigns to the place while the result is used.
    #[inline]
    pub unsafe fn zval(self) -> &'a Zval {
        // SAFETY: the place lasts for `'a`, and the caller vouches for the rest.
        unsafe { &*self.0 }
    }

    #[inline]
    fn kind(self) -> u32 {
        // SAFETY: the borrow ends here.
        kind(unsafe { self.zval() })
    }

    /// Null if it was not passed.
    #[inline]
    pub fn argument(call: Call<'a>, number: u32) -> Self {
        call.value(number).map_or(View::NULL, Self::new)
    }

    /// The object that `closure` is bound to.
    #[inline]
    pub fn bound_to(closure: &'a Closure) -> Self {
        let mut value = std::mem::ManuallyDrop::new(Zval::new());
        (value.value.obj, value.u1.type_info) = (closure.object().as_ptr(), ffi::IS_OBJECT_EX);
        // SAFETY: the value is a Closure, which holds the result and never changes it.
        Self::new(unsafe { &*zend_get_closure_this_ptr(&*value) })
    }

    #[inline]
    pub fn this(call: Call<'a>) -> Self {
        // SAFETY: the frame outlives the call.
        Self::new(unsafe { &(*call.frame().as_ptr()).This })
    }

    #[inline]
    pub fn int(self) -> i64 {
        // SAFETY: the type is checked.
        if self.kind() == ffi::IS_LONG { unsafe { (*self.0).value.lval } } else { 0 }
    }

    pub fn is_array(self) -> bool {
        self.kind() == ffi::IS_ARRAY
    }

    pub fn is_true(self) -> bool {
        self.kind() == ffi::IS_TRUE
    }

    /// 0 unless it is an object.
    #[inline]
    pub fn object_address(self) -> usize {
        // SAFETY: the type is checked.
        if self.kind() == ffi::IS_OBJECT { unsafe { (*self.0).value.obj.addr() } } else { 0 }
    }

    #[inline]
    pub fn object(self) -> Option<Shared> {
        // SAFETY: the type is checked, and the value holds the object.
        (self.kind() == ffi::IS_OBJECT).then(|| unsafe {
            (*(*self.0).value.obj).gc.refcount += 1;
            Shared(NonNull::new_unchecked((*self.0).value.obj))
        })
    }

    pub fn closure(self) -> Option<Closure> {
        // SAFETY: the reference keeps the object alive.
        self.object().and_then(|object| Closure::new(unsafe { Object::share(object.0) }))
    }

    /// Has the processor load the object that it is, and reads none of that.
    pub fn prefetch_object(self, length: usize) {
        phasync_prefetch(self.object_address(), self.object_address() + length);
    }

    pub fn table(self) -> *mut HashTable {
        if self.is_array() {
            // SAFETY: the type is checked.
            unsafe { (*self.0).value.arr }
        } else {
            (&raw const zend_empty_array).cast_mut()
        }
    }

    #[inline]
    pub fn copy(self) -> Zval {
        let mut copy = Zval::new();
        // SAFETY: a value that says that it is counted points to its count.
        unsafe {
            if self.kind() != ffi::IS_UNDEF {
                (copy.value, copy.u1.type_info) = ((*self.0).value, (*self.0).u1.type_info & 0xffff);
            }
            if copy.u1.type_info & ffi::IS_TYPE_REFCOUNTED << ffi::Z_TYPE_FLAGS_SHIFT != 0 {
                (*copy.value.counted).gc.refcount += 1;
            }
        }
        copy
    }
}

/// A declared property of the objects of `class`. None for one that has hooks.
///
/// # Safety
/// `class` is live.
pub(super) unsafe fn property(class: *mut zend_class_entry, name: &str) -> Option<NonNull<zend_property_info>> {
    // SAFETY: the caller vouches for the class, whose table holds pointers to properties.
    unsafe {
        let property = find::<zend_property_info>(&raw const (*class).properties_info, name)?;
        #[cfg(php84)]
        if !property.as_ref().hooks.is_null() {
            return None;
        }
        (property.as_ref().flags & ffi::ZEND_ACC_STATIC == 0).then_some(property)
    }
}

/// A class and its subclasses, for as long as the request lasts. `K` tells its records and fields from other classes'.
#[derive(Clone, Copy)]
pub struct RecordClass<K>(*mut zend_class_entry, PhantomData<K>);

#[derive(Clone, Copy)]
pub struct Field<K>(u32, PhantomData<K>);

#[derive(Clone, PartialEq, Eq)]
pub struct Record<K>(Shared, PhantomData<K>);

/// A class with some of its fields.
#[derive(Clone, Copy)]
pub struct Shape<K, const N: usize> {
    pub class: RecordClass<K>,
    pub fields: [Field<K>; N],
}

/// The offsets of the fields of each `K`. All classes of a `K` have these, so any of its fields fits any of its records.
static OFFSETS: Global<RefCell<BTreeMap<TypeId, Vec<u32>>>> = Global::new(RefCell::new(BTreeMap::new()));

impl<K: 'static, const N: usize> Shape<K, N> {
    /// The shape of the class of `sample`. None unless that declares each name public and without a type, and in the
    /// same place as the first class that this process has seen for `K`.
    #[cold]
    pub fn of(php: &Php, sample: &Shared, names: [&str; N]) -> Option<Self> {
        let is_plain = |property: &&zend_property_info| property.flags == ffi::ZEND_ACC_PUBLIC && !is_typed(property);
        // SAFETY: the class is live, and holds its properties.
        let find = |name| unsafe { property(sample.class(), name).map(|property| property.as_ref()) };
        let offsets = names.map(|name| find(name).filter(is_plain).map_or(0, |property| property.offset));
        let fits = !offsets.contains(&0)
            && *OFFSETS.borrow_mut(php).entry(TypeId::of::<K>()).or_insert_with(|| offsets.into()) == offsets;
        let fields = offsets.map(|offset| Field(offset, PhantomData));
        fits.then_some(Self { class: RecordClass(sample.class(), PhantomData), fields })
    }
}

impl<K> RecordClass<K> {
    #[inline]
    pub fn record(&self, object: Shared) -> Option<Record<K>> {
        let class = object.class();
        // SAFETY: the class of a live object is linked.
        let is_instance = unsafe {
            class == self.0
                || (*class).__bindgen_anon_1.parent == self.0
                || phasync_is_instance(object.as_ptr(), self.0)
        };
        is_instance.then_some(Record(object, PhantomData))
    }
}

impl<K: Copy> Record<K> {
    #[inline]
    fn slot(&self, field: Field<K>) -> *mut Zval {
        self.0.as_ptr().wrapping_byte_add(field.0 as usize).cast()
    }

    pub fn object(&self) -> &Shared {
        &self.0
    }

    pub fn into_object(self) -> Shared {
        self.0
    }

    pub fn into_zval(self) -> Zval {
        self.0.into_zval()
    }

    #[inline]
    pub fn get(&self, field: Field<K>) -> View<'_> {
        View(self.slot(field), PhantomData)
    }

    /// Returns what was there. Dropping that may run destructors.
    #[inline]
    pub fn replace(&self, field: Field<K>, value: Zval) -> Zval {
        let (slot, value) = (self.slot(field), std::mem::ManuallyDrop::new(value));
        let mut previous = Zval::new();
        // SAFETY: an instance of the class has that slot, and it takes any value. The slot's last word is the engine's.
        unsafe {
            if kind(&*slot) != ffi::IS_UNDEF {
                (previous.value, previous.u1) = ((*slot).value, (*slot).u1);
            }
            ((*slot).value, (*slot).u1) = (value.value, value.u1);
        }
        previous
    }

    /// Leaves null there.
    #[inline]
    pub fn take(&self, field: Field<K>) -> Zval {
        let value = self.replace(field, Zval::new());
        if kind(&value) == ffi::IS_REFERENCE { value.dereference().shallow_clone() } else { value }
    }

    /// Runs nothing: what is no number there is leaked.
    #[inline]
    pub fn set_int(&self, field: Field<K>, value: i64) {
        // SAFETY: an instance of the class has that slot, and it takes any value.
        unsafe { ((*self.slot(field)).value.lval, (*self.slot(field)).u1.type_info) = (value, ffi::IS_LONG) };
    }

    /// Runs nothing unless it held the last reference to something.
    #[inline]
    pub fn set_object(&self, field: Field<K>, object: Option<Shared>) {
        let previous = self.replace(field, object.map_or(Zval::new(), Shared::into_zval));
        if kind(&previous) == ffi::IS_OBJECT {
            // SAFETY: takes over the reference that the slot had.
            drop(unsafe { Shared(NonNull::new_unchecked(std::mem::ManuallyDrop::new(previous).value.obj)) });
        } else {
            discard(previous);
        }
    }

    /// The array in `field`, which is the record's alone afterwards.
    #[inline]
    fn own_table(&self, field: Field<K>) -> Option<*mut HashTable> {
        // SAFETY: the slot holds an array.
        self.get(field).is_array().then(|| unsafe {
            phasync_separate_array(self.slot(field));
            (*self.slot(field)).value.arr
        })
    }

    /// `$record->field[spl_object_id($object)] = $object`. None if that is no array, or has the key.
    #[inline]
    pub fn add_by_id(&self, field: Field<K>, object: &Shared) -> Option<()> {
        let (table, mut value) = (self.own_table(field)?, std::mem::ManuallyDrop::new(object.clone().into_zval()));
        // SAFETY: the table takes over the reference, or this gives it up.
        unsafe {
            let is_added = !ffi::zend_hash_index_add(table, (*object.as_ptr()).handle.into(), &mut *value).is_null();
            (*object.as_ptr()).gc.refcount -= u32::from(!is_added);
            is_added.then_some(())
        }
    }

    /// Undoes `add_by_id`.
    #[inline]
    pub fn remove_by_id(&self, field: Field<K>, object: &Shared) {
        if let Some(table) = self.own_table(field) {
            // SAFETY: the table is live, and so is the object.
            unsafe { ffi::zend_hash_index_del(table, (*object.as_ptr()).handle.into()) };
        }
    }

    /// Has the processor load it, and reads none of it.
    pub fn prefetch(&self, length: usize) {
        phasync_prefetch(self.0.as_ptr().addr(), self.0.as_ptr().addr() + length);
    }
}
