//! A cycle collector for a given set of objects, whose cost does not follow what else is alive.
//!
//! It counts the references among what it can reach. Whatever has more than that is held from elsewhere, and so is
//! all that it holds. The rest is garbage.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_object, zend_refcounted};
use rustc_hash::FxHashMap;

use crate::engine::census::{self, Handle};
use crate::engine::context::is_coroutine_object;
use crate::engine::frame::Frame;
use crate::engine::raw::{borrowed, direct, globals, slice, values};
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::engine::{Global, Object, Php, fiber};

const DESTRUCTOR_CALLED: u32 = ffi::IS_OBJ_DESTRUCTOR_CALLED;
const FREE_CALLED: u32 = ffi::IS_OBJ_FREE_CALLED;
/// The engine raises its threshold after a collection that frees less. One that has left most roots out proves nothing.
const FRUITFUL: c_int = 100;

type Destructor = unsafe extern "C" fn(*mut zend_object);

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
        // SAFETY: the objects are held.
        unsafe {
            self.objects.sort_unstable_by_key(|object| (*object.as_ptr()).handle);
            for object in &self.objects {
                call_destructor(object.as_ptr());
            }
        }
    }

    /// Empties the objects, which breaks their cycles, and then calls `release`.
    ///
    /// # Safety
    /// No PHP code has run since `find`, and no code can reach the values that were given up any more.
    pub unsafe fn free(self, _: &mut Php, release: impl FnOnce()) {
        if !self.has_destructors() {
            for object in &self.objects {
                // SAFETY: nothing but garbage holds it.
                unsafe { empty(object.as_ptr()) };
            }
        }
        release();
    }
}

#[inline]
pub fn is_emptied(object: &zend_object) -> bool {
    // SAFETY: every variant of the union is plain data.
    unsafe { object.gc.u.type_info & FREE_CALLED != 0 }
}

/// Frees its content without its destructor, unless that has been done. The engine does not empty it again.
///
/// # Safety
/// `object` is held, and no code uses it afterwards, but to release it.
#[inline]
pub unsafe fn empty(object: *mut zend_object) {
    // SAFETY: the caller vouches for the object.
    unsafe {
        if !is_emptied(&*object) {
            (*object).gc.u.type_info |= DESTRUCTOR_CALLED | FREE_CALLED;
            if let Some(free) = (*(*object).handlers).free_obj {
                free(object);
            }
        }
    }
}

/// # Safety
/// `object` is held.
unsafe fn call_destructor(object: *mut zend_object) {
    // SAFETY: the caller vouches for the object. It is called once, as the engine would call it.
    unsafe {
        if let Some(destroy) = destructor(object) {
            (*object).gc.u.type_info |= DESTRUCTOR_CALLED;
            destroy(object);
        }
    }
}

/// # Safety
/// `object` is live.
unsafe fn destructor(object: *mut zend_object) -> Option<Destructor> {
    // SAFETY: the caller vouches for the object.
    unsafe {
        let destroy = (*(*object).handlers).dtor_obj.filter(|_| (*object).gc.u.type_info & DESTRUCTOR_CALLED == 0)?;
        let is_standard = destroy as usize == ffi::zend_objects_destroy_object as Destructor as usize;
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
    census::object(handle).is_some_and(|object| unsafe { is_coroutine_object(object) })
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
        (*object).gc.refcount += 1;
        call_destructor(object);
        (*object).gc.refcount -= 1;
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
                if (**object).gc.u.type_info >> ffi::GC_INFO_SHIFT != 0 {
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
                    let value = ManuallyDrop::into_inner(borrowed(ffi::IS_OBJECT_EX, object));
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
        let was_enabled = ffi::gc_enable(false);
        for object in objects.filter_map(census::object) {
            if (*object).gc.u.type_info & (!0 << ffi::GC_INFO_SHIFT | ffi::GC_NOT_COLLECTABLE) == 0 {
                ffi::gc_possible_root(object.cast());
            }
        }
        ffi::gc_enable(was_enabled);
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
    // SAFETY: the status is plain data, and is read on PHP's thread.
    unsafe {
        let mut status: ffi::zend_gc_status = std::mem::zeroed();
        ffi::zend_gc_get_status(&mut status);
        Counts { runs: status.runs, collected: status.collected, roots: status.num_roots }
    }
}

/// Gets the engine's collector, to run where it sees fit.
pub trait Collections {
    /// The caller is told what the first call of `collect` has freed. Returns true if most roots were fenced off.
    fn collect(php: &mut Php, collect: &mut dyn FnMut(&mut Php)) -> bool;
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
    ORIGINAL.set(php, unsafe { (&raw mut ffi::gc_collect_cycles).replace(Some(collect::<C>)) });
}
