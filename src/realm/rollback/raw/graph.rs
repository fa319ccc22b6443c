//! A snapshot of all that some values lead to, which can be put back in place.
//!
//! It holds each value that it has seen. So a write to an array or a string makes a copy, and shows as another address in
//! a property, a reference or a closure's variable. Only those places are compared.

use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, HashTable, zend_object, zend_property_info};
use ext_php_rs::types::Zval;
use rustc_hash::FxHashSet;

use crate::engine::Php;
use crate::engine::census::{self, Handle};
use crate::engine::hash;
use crate::engine::members::note_holder;
use crate::engine::raw::{borrowed, entries, kind, slice, values};
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::isolate::static_tables::{is_shared, is_shared_class};
use crate::realm::raw::code::zend_ce_closure;

#[cfg(php84)]
unsafe extern "C" {
    fn phasync_is_lazy(object: *mut zend_object) -> bool;
}

/// With its last word, where a property has the flag that tells "unset" from "never set".
type Bits = [u64; 2];

struct Place {
    at: *mut Zval,
    saved: Bits,
    /// Null unless it is a property. A reference in it must know of a typed one.
    property: *mut zend_property_info,
}

#[derive(Default)]
pub struct Snapshot {
    places: Vec<Place>,
    /// Each object, with a copy of its undeclared properties or null.
    objects: Vec<(*mut zend_object, *mut HashTable)>,
    held: Vec<Value>,
    seen: FxHashSet<usize>,
}

/// What `add` has met and cannot put back.
#[derive(Default)]
pub struct Found {
    /// Those with state that is not in their properties.
    pub built_in: Vec<Value>,
    pub resources: Vec<Value>,
    /// Those that it was told to leave alone.
    pub foreign: Vec<Value>,
}

struct Walk<'a> {
    snapshot: &'a mut Snapshot,
    pending: Vec<*const Zval>,
    found: Found,
    spares_shared: bool,
}

/// A case of an enum is made once, and never changes.
pub fn is_enum(_: &Php, object: Handle) -> bool {
    // SAFETY: the object is live.
    census::object(object).is_some_and(|object| unsafe { (*(*object).ce).ce_flags } & ffi::ZEND_ACC_ENUM != 0)
}

/// Returns true if all its state is in its properties.
///
/// # Safety
/// `object` is live.
unsafe fn is_plain(object: *mut zend_object) -> bool {
    // SAFETY: the caller vouches for the object.
    unsafe {
        #[cfg(php84)]
        if phasync_is_lazy(object) {
            return false;
        }
        let (handlers, standard) = (&*(*object).handlers, ffi::std_object_handlers.free_obj);
        handlers.offset == 0 && handlers.free_obj.map(|free| free as usize) == standard.map(|free| free as usize)
    }
}

/// A reference that nothing shares would become a real one by being held.
///
/// # Safety
/// `place` is live, and is `property` unless that is null.
unsafe fn unwrap_lone_reference(place: *mut Zval, property: *mut zend_property_info) {
    // SAFETY: the place alone holds the reference, and takes over its value.
    unsafe {
        let reference = (*place).value.ref_;
        if kind(&*place) == ffi::IS_REFERENCE && (*reference).gc.refcount == 1 {
            note_holder(&*place, property, false);
            hash::swap_values(&mut *place, &mut (*reference).val);
            ext_php_rs::alloc::efree(reference.cast());
        }
    }
}

/// Null if it has none.
///
/// # Safety
/// `object` is live.
unsafe fn copy_undeclared(object: *mut zend_object) -> *mut HashTable {
    let mut copy: *mut HashTable = null_mut();
    // SAFETY: the caller vouches for the object. The copy is new, and takes over a reference to each value.
    unsafe {
        let all = (*object).properties.as_ref().into_iter().flat_map(|table| entries(table));
        for (key, value) in all.filter(|(_, value)| kind(value) != ffi::IS_INDIRECT) {
            let place = std::ptr::from_ref(value).cast_mut();
            unwrap_lone_reference(place, null_mut());
            if copy.is_null() {
                copy = ffi::_zend_new_array(0);
            }
            ffi::zval_add_ref(place);
            if key.name.is_null() {
                ffi::zend_hash_index_add_new(copy, key.number, place);
            } else {
                ffi::zend_hash_add_new(copy, key.name, place);
            }
        }
    }
    copy
}

/// Returns true if the undeclared properties in `table` are those of `saved`. A packed table counts as changed.
///
/// # Safety
/// Each is null or live.
#[inline]
unsafe fn is_as_saved(table: *const HashTable, saved: *const HashTable) -> bool {
    // SAFETY: the caller vouches for the tables, and every variant of a value is plain data.
    unsafe {
        let buckets = |table: *const HashTable| match table.as_ref() {
            Some(table) => (table.u.flags & ffi::HASH_FLAG_PACKED == 0).then(|| hash::buckets(table)),
            None => Some(&[][..]),
        };
        let (Some(present), Some(mut earlier)) = (buckets(table), buckets(saved)) else { return false };
        let bits = |bucket: &ffi::Bucket| (bucket.key, bucket.val.u1.type_info, bucket.val.value.lval);
        for bucket in present {
            let is_undeclared = !matches!(kind(&bucket.val), ffi::IS_UNDEF | ffi::IS_INDIRECT);
            if is_undeclared && earlier.split_off_first().is_none_or(|was| bits(was) != bits(bucket)) {
                return false;
            }
        }
        earlier.is_empty()
    }
}

/// Returns the table that it had, or null in the place of that, unless nothing differed.
///
/// # Safety
/// `object` is live, and `saved` is what `copy_undeclared` has returned for it.
#[inline]
unsafe fn restore_undeclared(object: *mut zend_object, saved: *mut HashTable) -> Option<Zval> {
    // SAFETY: the caller vouches for both. The object gives up its reference to its table, and makes a new one.
    unsafe {
        let table = (*object).properties;
        if is_as_saved(table, saved) {
            // A declared one may be unset again, and the table's count must not include that.
            if !table.is_null() && (*(*object).ce).default_properties_count > 0 {
                (*table).u.flags |= ffi::HASH_FLAG_HAS_EMPTY_IND;
            }
            return None;
        }
        (*object).properties = null_mut();
        if !saved.is_null() {
            ffi::zend_hash_merge(ffi::zend_std_get_properties(object), saved, Some(ffi::zval_add_ref), true);
        }
        let is_counted = !table.is_null() && (*table).gc.u.type_info & ffi::GC_IMMUTABLE == 0;
        Some(if is_counted { ManuallyDrop::into_inner(borrowed(ffi::IS_ARRAY_EX, table)) } else { Zval::new() })
    }
}

impl Walk<'_> {
    /// # Safety
    /// `at` lasts as long as what the snapshot holds.
    unsafe fn add_place(&mut self, at: *mut Zval, property: *mut zend_property_info) {
        // SAFETY: the caller vouches for the place.
        unsafe {
            self.snapshot.places.push(Place { at, saved: at.cast::<Bits>().read(), property });
            self.hold(&*at);
        }
    }

    /// The value must stay where it is until the walk is over.
    fn hold(&mut self, value: &Zval) {
        if View::new(value).is_counted() {
            self.snapshot.held.push(Value::exact_copy(value));
            self.pending.push(value);
        }
    }

    /// # Safety
    /// `value` is counted, and no PHP code runs meanwhile.
    unsafe fn visit(&mut self, value: &Zval, is_foreign: &dyn Fn(Handle) -> bool) {
        // SAFETY: each variant is read after a check of the type. What is visited is held, and so are its places.
        unsafe {
            if kind(value) == ffi::IS_STRING || !self.snapshot.seen.insert(value.value.counted.addr()) {
                return;
            }
            match kind(value) {
                ffi::IS_ARRAY => {
                    for element in values(value.value.arr).map(|element| std::ptr::from_ref(element).cast_mut()) {
                        unwrap_lone_reference(element, null_mut());
                        if kind(&*element) != ffi::IS_STRING && View::new(&*element).is_counted() {
                            self.pending.push(element);
                        }
                    }
                }
                ffi::IS_REFERENCE => self.add_place(&raw mut (*value.value.ref_).val, null_mut()),
                ffi::IS_RESOURCE => self.found.resources.push(Value::exact_copy(value)),
                ffi::IS_OBJECT if is_foreign((*value.value.obj).handle) => {
                    self.found.foreign.push(Value::exact_copy(value));
                }
                ffi::IS_OBJECT => self.visit_object(value),
                _ => {}
            }
        }
    }

    /// # Safety
    /// As for `visit`, and `value` is an object.
    unsafe fn visit_object(&mut self, value: &Zval) {
        // SAFETY: an object has a slot for each property of its class, and a closure's table never grows.
        unsafe {
            let (object, class) = (value.value.obj, (*value.value.obj).ce);
            if (*class).ce_flags & ffi::ZEND_ACC_ENUM != 0 || self.spares_shared && is_shared_class(class) {
                return;
            }
            self.snapshot.held.push(Value::exact_copy(value));
            if class == zend_ce_closure {
                let (mut this, mut count) = (null_mut(), 0);
                let table = (*(*object).handlers).get_gc.map_or(null_mut(), |of| of(object, &mut this, &mut count));
                for this in slice(this, count as usize) {
                    self.hold(this);
                }
                for variable in table.as_ref().into_iter().flat_map(|table| values(table)) {
                    // A static variable stays a reference once it is one.
                    let is_lone = kind(variable) == ffi::IS_REFERENCE && (*variable.value.ref_).gc.refcount == 1;
                    let at = if is_lone { &(*variable.value.ref_).val } else { variable };
                    self.add_place(std::ptr::from_ref(at).cast_mut(), null_mut());
                }
                return;
            }
            if !is_plain(object) {
                self.found.built_in.push(Value::exact_copy(value));
            }
            for index in 0..(*class).default_properties_count {
                let declared = (*class).properties_info_table.add(index as usize).read();
                if self.spares_shared && !declared.is_null() && is_shared((*declared).attributes) {
                    continue;
                }
                let at = (&raw mut (*object).properties_table).cast::<Zval>().add(index as usize);
                unwrap_lone_reference(at, declared);
                self.add_place(at, declared);
            }
            let undeclared = copy_undeclared(object);
            self.snapshot.objects.push((object, undeclared));
            if !undeclared.is_null() {
                self.snapshot.held.push(Value::new(ManuallyDrop::into_inner(borrowed(ffi::IS_ARRAY_EX, undeclared))));
                self.pending
                    .extend(values(undeclared).filter(|one| View::new(one).is_counted()).map(std::ptr::from_ref));
            }
        }
    }
}

impl Snapshot {
    /// It leaves alone each object that `is_foreign`, and if `spares_shared` what has the attribute `Shared`.
    pub fn add<'a>(
        &mut self,
        _: &Php,
        roots: impl Iterator<Item = View<'a>>,
        is_foreign: &dyn Fn(Handle) -> bool,
        spares_shared: bool,
    ) -> Found {
        let mut walk = Walk { snapshot: self, pending: Vec::new(), found: Found::default(), spares_shared };
        for root in roots {
            // SAFETY: no PHP code runs while `Php` is borrowed.
            walk.hold(unsafe { root.zval() });
        }
        while let Some(value) = walk.pending.pop() {
            // SAFETY: only counted values are pending, and no PHP code runs while `Php` is borrowed.
            unsafe { walk.visit(&*value, is_foreign) };
        }
        walk.found
    }

    /// The objects that it holds, and so keeps alive.
    pub fn objects(&self) -> FxHashSet<Handle> {
        let handles = self.held.iter().map(Value::zval).filter(|held| kind(held) == ffi::IS_OBJECT);
        // SAFETY: each is a held object.
        handles.map(|object| unsafe { (*object.value.obj).handle }).collect()
    }

    pub fn closures(&self) -> Vec<Value> {
        let is_closure = |held: &&Value| kind(held.zval()) == ffi::IS_OBJECT && held.view().closure().is_some();
        let mut seen = FxHashSet::default();
        let once = self.held.iter().filter(is_closure).filter(|held| seen.insert(held.view().object_address()));
        once.map(|closure| Value::of(closure.view())).collect()
    }

    /// Gives what was in the places that differed. Dropping that can run destructors.
    pub fn restore(&self, _: &Php) -> Vec<Zval> {
        let mut displaced = Vec::new();
        // SAFETY: each place and each saved value is held. The place gets a count of its own, and gives up the one it had.
        unsafe {
            for place in self.places.iter().filter(|place| place.at.cast::<Bits>().read() != place.saved) {
                let old = place.at.read();
                place.at.cast::<Bits>().write(place.saved);
                if View::new(&*place.at).is_counted() {
                    (*(*place.at).value.counted).gc.refcount += 1;
                }
                note_holder(&old, place.property, false);
                note_holder(&*place.at, place.property, true);
                displaced.push(old);
            }
            for &(object, saved) in &self.objects {
                if (!saved.is_null() || !(*object).properties.is_null())
                    && let Some(old) = restore_undeclared(object, saved)
                {
                    displaced.push(old);
                }
            }
        }
        displaced
    }
}

/// The declared properties of some objects. It holds each value, so that any write shows.
pub struct Properties {
    places: Vec<(*const Zval, Value)>,
    _objects: Vec<Value>,
}

impl Properties {
    pub fn of(_: &Php, objects: &[Value]) -> Self {
        let mut places = Vec::new();
        for object in objects.iter().filter(|object| kind(object.zval()) == ffi::IS_OBJECT) {
            // SAFETY: an object has a slot for each property of its class.
            let properties = unsafe {
                let object = object.zval().value.obj;
                slice((&raw const (*object).properties_table).cast(), (*(*object).ce).default_properties_count as usize)
            };
            places.extend(properties.iter().map(|at| (std::ptr::from_ref(at), Value::exact_copy(at))));
        }
        Self { places, _objects: objects.iter().map(|object| Value::of(object.view())).collect() }
    }

    pub fn are_unchanged(&self, _: &Php) -> bool {
        // SAFETY: this holds the objects, and every variant of a value is plain data.
        self.places.iter().all(|(at, saved)| unsafe {
            (kind(&**at), (**at).value.lval) == (kind(saved.zval()), saved.zval().value.lval)
        })
    }
}
