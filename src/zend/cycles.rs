//! A cycle collector for a given set of objects, whose cost does not follow what else is alive.
//!
//! It counts the references among what it can reach. Whatever has more than that is held from elsewhere, and so is
//! all that it holds. The rest is garbage.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_object, zend_object_handlers, zend_refcounted};
use rustc_hash::FxHashMap;

use super::census::{self, Handle};
use super::object::Object;
use super::php::{Global, Php};
use super::record::View;

const DESTRUCTOR_CALLED: u32 = 1 << 8;
const FREE_CALLED: u32 = 1 << 9;

type Destructor = unsafe extern "C" fn(*mut zend_object);

unsafe extern "C" {
    static mut gc_collect_cycles: unsafe extern "C" fn() -> c_int;
    static zend_ce_generator: *mut zend_class_entry;
    fn zend_objects_destroy_object(object: *mut zend_object);
    fn phasync_each_held(
        holder: *mut zend_refcounted,
        found: unsafe extern "C" fn(*mut c_void, *mut zend_refcounted),
        argument: *mut c_void,
    );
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

    unsafe extern "C" fn add_edge(graph: *mut c_void, counted: *mut zend_refcounted) {
        // SAFETY: the shim passes back the graph, and something live.
        unsafe {
            let graph = &mut *graph.cast::<Self>();
            let index = graph.node(counted);
            graph.nodes[index].inner += 1;
            graph.edges.push(index as u32);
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

/// It holds its objects.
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
            objects.filter_map(census::object).for_each(|object| _ = graph.node(object.cast()));
            given_up
                .filter_map(View::collectable)
                .for_each(|counted| Graph::add_edge((&raw mut graph).cast(), counted));
            let mut index = 0;
            while let Some(node) = graph.nodes.get_mut(index) {
                node.first_edge = graph.edges.len() as u32;
                node.is_foreign = as_object(node.counted).is_some_and(|object| is_foreign((*object).handle));
                if let Node { counted, is_foreign: false, .. } = *node {
                    phasync_each_held(counted, Graph::add_edge, (&raw mut graph).cast());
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

    /// They can bring any of it back, so it is no longer known to be garbage.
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

    /// Empties the objects, which breaks their cycles. No PHP code may have run since `find`. `release` must drop
    /// what was given up, and nothing else may have kept that.
    pub fn free(self, _: &mut Php, release: impl FnOnce()) {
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
                    (*(*object).handlers).free_obj.inspect(|empty| empty(object));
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

pub fn skip_destructor(_: &Php, handle: Handle) {
    // SAFETY: the object is live.
    census::object(handle).inspect(|object| unsafe { (**object).gc.u.type_info |= DESTRUCTOR_CALLED });
}

/// Gets the engine's collector, or an object's destructor, to run where it sees fit.
pub trait Collections {
    fn collect(php: &mut Php, collect: &mut dyn FnMut(&mut Php));
    fn destroy(php: &mut Php, object: Handle, destroy: &mut dyn FnMut(&mut Php));
}

/// For start-up.
pub fn observe<C: Collections>(php: &Php) {
    static ORIGINAL: Global<Cell<Option<unsafe extern "C" fn() -> c_int>>> = Global::new(Cell::new(None));
    unsafe extern "C" fn collect<C: Collections>() -> c_int {
        let mut count = 0;
        // SAFETY: the engine calls this on its thread, and the original as it would have.
        unsafe {
            C::collect(&mut Php::assume(), &mut |php| count = ORIGINAL.get(php).map_or(0, |original| original()))
        };
        count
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
                _ = (*(*object).handlers).dtor_obj.inspect(|destroy| destroy(object))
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
        diversion.inspect(|diversion| (*object).handlers = (**diversion).original);
    }
}
