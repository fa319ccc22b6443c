//! A cycle collector for a given set of objects, whose cost does not follow what else is alive.
//!
//! It counts the references among what it can reach. Whatever has more than that is held from elsewhere, and so is
//! all that it holds. The rest is garbage.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_object, zend_object_handlers, zend_refcounted};
use ext_php_rs::types::Zval;
use rustc_hash::FxHashMap;

use crate::engine::census::{self, Handle};
use crate::engine::frame::Frame;
use crate::engine::raw::{direct, globals, slice, values};
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::engine::{Global, Object, Php, fiber};

const NOT_COLLECTABLE: u32 = 1 << 4;
const GC_INFO_SHIFT: u32 = 10;
pub const DESTRUCTOR_CALLED: u32 = 1 << 8;
pub const FREE_CALLED: u32 = 1 << 9;
/// The engine raises its threshold after a collection that frees less. One that has left most roots out proves nothing.
const FRUITFUL: c_int = 100;

type Destructor = unsafe extern "C" fn(*mut zend_object);

unsafe extern "C" {
    static mut gc_collect_cycles: unsafe extern "C" fn() -> c_int;
    static zend_ce_generator: *mut zend_class_entry;
    static zend_ce_fiber: *mut zend_class_entry;
    fn gc_enable(enable: bool) -> bool;
    fn gc_possible_root(counted: *mut zend_refcounted);
    fn zend_objects_destroy_object(object: *mut zend_object);
    fn phasync_object_is_coroutine(object: *mut zend_object) -> bool;
}

struct Node {
    counted: *mut zend_refcounted,
    /// How many of its references come from other nodes, or from what is given up.
    inner: u32,
    /// Where the nodes that it holds start in `edges`.
    first_edge: u32,
    is_live: bool,
    is_foreign: bool,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    edges: Vec<u32>,
    indices: FxHashMap<*mut zend_refcounted, u32>,
}

/// # Safety
/// `counted` is live.
unsafe fn as_object(counted: *mut zend_refcounted) -> Option<*mut zend_object> {
    // SAFETY: the caller vouches for it.
    (unsafe { (*counted).gc.u.type_info } & 0xf == ffi::IS_OBJECT).then_some(counted.cast())
}

impl Graph {
    /// # Safety
    /// `counted` is live.
    unsafe fn node(&mut self, counted: *mut zend_refcounted) -> usize {
        let next = self.nodes.len() as u32;
        // SAFETY: the caller vouches for it. Only one way leads to an array with one reference.
        let is_met_once = unsafe { (*counted).gc.refcount == 1 && as_object(counted).is_none() };
        let index = if is_met_once { next } else { *self.indices.entry(counted).or_insert(next) };
        if index == next {
            self.nodes.push(Node { counted, inner: 0, first_edge: 0, is_live: false, is_foreign: false });
        }
        index as usize
    }

    /// # Safety
    /// `counted` is live.
    unsafe fn add_edge(&mut self, counted: *mut zend_refcounted) {
        // SAFETY: the caller vouches for it.
        let index = unsafe { self.node(counted) };
        self.nodes[index].inner += 1;
        self.edges.push(index as u32);
    }

    #[inline]
    fn add_value(&mut self, value: View) {
        if let Some(counted) = value.collectable() {
            // SAFETY: the value holds it.
            unsafe { self.add_edge(counted) };
        }
    }

    /// Adds an edge to each object, array and reference that `holder` counts.
    ///
    /// # Safety
    /// `holder` is live.
    unsafe fn add_held(&mut self, holder: *mut zend_refcounted) {
        // SAFETY: the caller vouches for the holder. An object's handler gives that many values, and null or a table.
        unsafe {
            let flags = (*holder).gc.u.type_info;
            match flags & 0xf {
                ffi::IS_REFERENCE => self.add_value(View::new(&(*holder.cast::<ffi::zend_reference>()).val)),
                ffi::IS_ARRAY if holder.cast() != &raw mut (*globals()).symbol_table => {
                    for value in values(holder.cast()) {
                        self.add_value(View::new(direct(value)));
                    }
                }
                ffi::IS_OBJECT if flags & FREE_CALLED == 0 => {
                    let (object, mut first, mut count) = (holder.cast::<zend_object>(), std::ptr::null_mut(), 0);
                    let Some(list) = (*(*object).handlers).get_gc else { return };
                    let table = list(object, &mut first, &mut count);
                    for value in slice(first, count as usize) {
                        self.add_value(View::new(value));
                    }
                    if !table.is_null() && (*table).gc.u.type_info & ffi::GC_IMMUTABLE == 0 {
                        self.add_edge(table.cast());
                    }
                }
                _ => {}
            }
        }
    }

    fn mark_live(&mut self) {
        // SAFETY: no PHP code has run since the nodes were found.
        let is_held = |node: &Node| unsafe { (*node.counted).gc.refcount } != node.inner;
        let mut pending: Vec<usize> = (0..self.nodes.len()).filter(|index| is_held(&self.nodes[*index])).collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut self.nodes[index].is_live, true) {
                let end = self.nodes.get(index + 1).map_or(self.edges.len(), |next| next.first_edge as usize);
                pending
                    .extend(self.edges[self.nodes[index].first_edge as usize..end].iter().map(|held| *held as usize));
            }
        }
    }
}

/// Objects that only cycles keep alive. It holds a reference to each.
pub struct Garbage {
    objects: Vec<Object>,
    /// Foreign objects that only the garbage holds. Their destructors must not see it half freed.
    _foreign: Vec<Object>,
}

impl Garbage {
    /// What would be garbage, of `objects` and all that they hold, if `given_up` were released. It does not look into
    /// an object that `is_foreign`.
    pub fn find<'a>(
        _: &Php,
        objects: impl Iterator<Item = Handle>,
        given_up: impl Iterator<Item = View<'a>>,
        is_foreign: impl Fn(Handle) -> bool,
    ) -> Self {
        let mut graph = Graph::default();
        // SAFETY: each node is live, since no PHP code runs here.
        unsafe {
            for object in objects.filter_map(census::object) {
                _ = graph.node(object.cast());
            }
            for value in given_up {
                graph.add_value(value);
            }
            let mut index = 0;
            while let Some(node) = graph.nodes.get_mut(index) {
                node.first_edge = graph.edges.len() as u32;
                node.is_foreign = as_object(node.counted).is_some_and(|object| is_foreign((*object).handle));
                if let Node { counted, is_foreign: false, .. } = *node {
                    graph.add_held(counted);
                }
                index += 1;
            }
            graph.mark_live();
            let dead = |foreign: bool| -> Vec<Object> {
                let nodes = graph.nodes.iter().filter(|node| !node.is_live && node.is_foreign == foreign);
                nodes
                    .filter_map(|node| NonNull::new(as_object(node.counted)?))
                    .map(|object| Object::share(object))
                    .collect()
            };
            Self { objects: dead(false), _foreign: dead(true) }
        }
    }

    pub fn has_destructors(&self) -> bool {
        // SAFETY: the objects are held.
        self.objects.iter().any(|object| unsafe { destructor(object.as_ptr()) }.is_some())
    }

    pub fn skip_destructors(&self) {
        for object in &self.objects {
            // SAFETY: the object is held.
            unsafe { (*object.as_ptr()).gc.u.type_info |= DESTRUCTOR_CALLED };
        }
    }

    /// A destructor can bring any of the objects back, so it is no longer known to be garbage.
    pub fn run_destructors(mut self, _: &mut Php) {
        // SAFETY: the objects are held, and each destructor is called once, as the engine would call it.
        unsafe {
            self.objects.sort_unstable_by_key(|object| (*object.as_ptr()).handle);
            for object in self.objects.iter().map(Object::as_ptr) {
                if let Some(destroy) = destructor(object) {
                    (*object).gc.u.type_info |= DESTRUCTOR_CALLED;
                    destroy(object);
                }
            }
        }
    }

    /// Empties the objects, which breaks their cycles, and then calls `release`.
    ///
    /// # Safety
    /// No PHP code has run since `find`, and no code can reach the values that were given up any more.
    pub unsafe fn free(self, _: &mut Php, release: impl FnOnce()) {
        if !self.has_destructors() {
            // SAFETY: nothing but garbage holds these. The engine frees an emptied object without emptying it again.
            unsafe {
                for object in self
                    .objects
                    .iter()
                    .map(Object::as_ptr)
                    .filter(|object| (**object).gc.u.type_info & FREE_CALLED == 0)
                {
                    (*object).gc.u.type_info |= DESTRUCTOR_CALLED | FREE_CALLED;
                    if let Some(empty) = (*(*object).handlers).free_obj {
                        empty(object);
                    }
                }
            }
        }
        release();
    }
}

/// # Safety
/// `object` is live.
unsafe fn destructor(object: *mut zend_object) -> Option<Destructor> {
    // SAFETY: the caller vouches for the object.
    unsafe {
        let destroy = (*(*object).handlers).dtor_obj.filter(|_| (*object).gc.u.type_info & DESTRUCTOR_CALLED == 0)?;
        let is_standard = destroy as usize == zend_objects_destroy_object as Destructor as usize;
        (!is_standard || !(*(*object).ce).destructor.is_null()).then_some(destroy)
    }
}

/// One that has yet to be called.
pub fn has_destructor(_: &Php, handle: Handle) -> bool {
    // SAFETY: the object is live.
    census::object(handle).is_some_and(|object| unsafe { destructor(object) }.is_some())
}

/// Returns true if the object is a Fiber that the loop has started. The loop may keep that for other work.
pub fn is_coroutine(_: &Php, handle: Handle) -> bool {
    // SAFETY: the object is live.
    census::object(handle).is_some_and(|object| unsafe { phasync_object_is_coroutine(object) })
}

pub fn skip_destructor(_: &Php, handle: Handle) {
    if let Some(object) = census::object(handle) {
        // SAFETY: the object is live.
        unsafe { (*object).gc.u.type_info |= DESTRUCTOR_CALLED };
    }
}

/// Calls it, as PHP does at the end of a request, unless it has been called.
pub fn run_destructor(_: &mut Php, handle: Handle) {
    let Some(object) = census::object(handle) else { return };
    // SAFETY: the object is live, and is held meanwhile. As in the engine, giving that reference up frees nothing.
    unsafe {
        if let Some(destroy) = destructor(object) {
            (*object).gc.u.type_info |= DESTRUCTOR_CALLED;
            (*object).gc.refcount += 1;
            destroy(object);
            (*object).gc.refcount -= 1;
        }
    }
}

/// Objects that the engine's collector is to take for live, until `lift`.
#[must_use]
pub struct Fence(Vec<*mut zend_object>);

impl Fence {
    /// `was_root` hears of each that the collector would have looked at, and will now forget.
    pub fn new(_: &Php, objects: impl Iterator<Item = Handle>, mut was_root: impl FnMut(Handle)) -> Self {
        let objects: Vec<_> = objects.filter_map(census::object).collect();
        for object in &objects {
            // SAFETY: the object is live.
            unsafe {
                (**object).gc.refcount += 1;
                if (**object).gc.u.type_info >> GC_INFO_SHIFT != 0 {
                    was_root((**object).handle);
                }
            }
        }
        Self(objects)
    }

    /// Gives those that nothing else holds by now.
    pub fn lift(self, _: &Php) -> Vec<(Handle, Value)> {
        let mut orphans = Vec::new();
        for object in self.0 {
            // SAFETY: the fence has a reference to the object, which is given up or passed on.
            unsafe {
                if (*object).gc.refcount > 1 {
                    (*object).gc.refcount -= 1;
                } else {
                    let mut value = Zval::new();
                    (value.value.obj, value.u1.type_info) = (object, ffi::IS_OBJECT_EX);
                    orphans.push(((*object).handle, Value::new(value)));
                }
            }
        }
        orphans
    }
}

/// Has the engine's next collection look at these. It starts none.
pub fn add_roots(_: &Php, objects: impl Iterator<Item = Handle>) {
    // SAFETY: the objects are live, and the collector is off meanwhile. Only one that is in no buffer is added.
    unsafe {
        let was_enabled = gc_enable(false);
        for object in objects.filter_map(census::object) {
            if (*object).gc.u.type_info & (!0 << GC_INFO_SHIFT | NOT_COLLECTABLE) == 0 {
                gc_possible_root(object.cast());
            }
        }
        gc_enable(was_enabled);
    }
}

/// Gets the emptying of a Fiber, to run where it sees fit.
pub trait Releases {
    fn release(php: &mut Php, fiber: Handle, release: &mut dyn FnMut(&mut Php));
}

/// Has the Fiber with that handle freed through `R`, which is the same for all.
pub fn divert_release<R: Releases>(php: &Php, fiber: Handle) {
    static DIVERSION: Global<Cell<*mut Diversion>> = Global::new(Cell::new(std::ptr::null_mut()));
    unsafe extern "C" fn release<R: Releases>(fiber: *mut zend_object) {
        // SAFETY: the engine calls this on its thread, for a live object that has a `Diversion` as its handlers.
        unsafe {
            (*fiber).handlers = (*(*fiber).handlers.cast::<Diversion>()).original;
            R::release(&mut Php::assume(), (*fiber).handle, &mut |_| {
                if let Some(empty) = (*(*fiber).handlers).free_obj {
                    empty(fiber);
                }
            });
        }
    }
    // SAFETY: the object is live. The engine tells a Fiber by its class, and all have the same handlers.
    unsafe {
        let Some(object) = census::object(fiber).filter(|object| (**object).ce == zend_ce_fiber) else { return };
        if DIVERSION.get(php).is_null() {
            let original = (*object).handlers;
            let handlers = zend_object_handlers { free_obj: Some(release::<R>), ..original.read() };
            DIVERSION.set(php, Box::into_raw(Box::new(Diversion { handlers, original })));
        }
        (*object).handlers = DIVERSION.get(php).cast();
    }
}

/// What the engine's collector has done.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub runs: u32,
    pub collected: u32,
    pub roots: u32,
}

pub fn counts(_: &Php) -> Counts {
    unsafe extern "C" {
        fn phasync_collector_counts(runs: &mut u32, collected: &mut u32, roots: &mut u32);
    }
    let mut counts = Counts::default();
    // SAFETY: read on PHP's thread.
    unsafe { phasync_collector_counts(&mut counts.runs, &mut counts.collected, &mut counts.roots) };
    counts
}

/// Gets the engine's collector, or an object's destructor, to run where it sees fit.
pub trait Collections {
    /// The caller is told what the first call of `collect` has freed. Returns true if most roots were fenced off.
    fn collect(php: &mut Php, collect: &mut dyn FnMut(&mut Php)) -> bool;
    fn destroy(php: &mut Php, object: Handle, destroy: &mut dyn FnMut(&mut Php));
}

/// Call it at start-up.
pub fn observe<C: Collections>(php: &Php) {
    static ORIGINAL: Global<Cell<Option<unsafe extern "C" fn() -> c_int>>> = Global::new(Cell::new(None));
    unsafe extern "C" fn collect<C: Collections>() -> c_int {
        let mut count = None;
        // SAFETY: the engine calls this on its thread, and the original as it would have.
        let (php, run) =
            unsafe { (&mut Php::assume(), |php: &mut Php| ORIGINAL.get(php).map_or(0, |original| original())) };
        let was_mostly_fenced = C::collect(php, &mut |php| {
            let freed = if fiber::BLOCKS_IN_DESTRUCTORS { fiber::without_switches(php, run) } else { run(php) };
            count.get_or_insert(freed);
        });
        let is_asked_for = Frame::with_current(php, |_, top| top.is_internal() && top.name() == b"gc_collect_cycles");
        let least = if was_mostly_fenced && is_asked_for != Some(true) { FRUITFUL } else { 0 };
        count.unwrap_or(0).max(least)
    }
    // SAFETY: start-up has one thread, and `collect` calls the function that it replaces.
    ORIGINAL.set(php, Some(unsafe { (&raw mut gc_collect_cycles).replace(collect::<C>) }));
}

/// The handlers of plain objects or of generators, but for the destructor.
#[repr(C)]
struct Diversion {
    handlers: zend_object_handlers,
    original: *const zend_object_handlers,
}

static DIVERSIONS: [Global<Cell<*mut Diversion>>; 2] = [const { Global::new(Cell::new(std::ptr::null_mut())) }; 2];

/// Until `undivert`, the destructor of a plain object or a generator goes through `C::destroy`. False if it has none.
pub fn divert<C: Collections>(php: &Php, handle: Handle) -> bool {
    unsafe extern "C" fn destroy<C: Collections>(object: *mut zend_object) {
        // SAFETY: the engine calls this on its thread, for a live object that has a `Diversion` as its handlers.
        unsafe {
            (*object).handlers = (*(*object).handlers.cast::<Diversion>()).original;
            C::destroy(&mut Php::assume(), (*object).handle, &mut |_| {
                if let Some(destroy) = (*(*object).handlers).dtor_obj {
                    destroy(object);
                }
            });
        }
    }
    let Some(object) = census::object(handle) else { return false };
    // SAFETY: the object is live. The engine tells neither of these kinds by its handlers.
    unsafe {
        let (original, is_generator) = ((*object).handlers, (*object).ce == zend_ce_generator);
        let known = &DIVERSIONS[usize::from(is_generator)];
        let is_diverted = original == known.get(php).cast();
        if is_diverted
            || destructor(object).is_none()
            || !(is_generator || original == &raw const ffi::std_object_handlers)
        {
            return false;
        }
        if known.get(php).is_null() {
            let handlers = zend_object_handlers { dtor_obj: Some(destroy::<C>), ..original.read() };
            known.set(php, Box::into_raw(Box::new(Diversion { handlers, original })));
        }
        (*object).handlers = known.get(php).cast();
    }
    true
}

pub fn undivert(php: &Php, handle: Handle) {
    let Some(object) = census::object(handle) else { return };
    // SAFETY: the object is live, and a diversion is never freed.
    unsafe {
        let diversion = DIVERSIONS.iter().map(|known| known.get(php)).find(|known| (*object).handlers == known.cast());
        if let Some(diversion) = diversion {
            (*object).handlers = (*diversion).original;
        }
    }
}
