//! The proof that code runs on PHP's thread, and the statics that only such code can reach.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::sys::thread;

static THREAD: AtomicUsize = AtomicUsize::new(0);

/// Each callback from C gets one and passes it down. It has no size.
pub struct Php(PhantomData<*mut ()>);

impl Php {
    /// Makes this PHP's thread, as the module or a request starts.
    ///
    /// # Safety
    /// The engine has called this thread, and no other runs PHP.
    pub(super) unsafe fn claim_thread() -> Self {
        THREAD.store(thread::id(), Relaxed);
        Self(PhantomData)
    }

    /// # Safety
    /// This is PHP's thread. To use the result as `&mut`, the caller must meet the condition of `enter`.
    #[inline]
    pub unsafe fn assume() -> Self {
        Self(PhantomData)
    }

    /// Runs `action`, which can use the extension's state but cannot call PHP code. None on every thread but PHP's.
    #[inline]
    pub fn with<T>(action: impl FnOnce(&Self) -> T) -> Option<T> {
        (THREAD.load(Relaxed) == thread::id()).then(|| action(&Self(PhantomData)))
    }

    /// Like `with`, for a callback from C that may call PHP code.
    ///
    /// # Safety
    /// No Rust frame below this one uses a borrow of `Php` afterwards. That holds where the engine runs PHP code or an
    /// internal function, since Rust gives up its borrows to call those.
    #[inline]
    pub unsafe fn enter<T>(action: impl FnOnce(&mut Self) -> T) -> Option<T> {
        Self::with(|_| action(&mut Self(PhantomData)))
    }
}

/// A plain static that only PHP's thread can use. It is never dropped. Outside this folder, `runtime::state!` makes one.
pub struct Global<T>(T);

// SAFETY: every way to the value takes a `Php`, which exists on one thread only.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> Global<Cell<T>> {
    #[inline]
    pub fn get(&self, _: &Php) -> T
    where
        T: Copy,
    {
        self.0.get()
    }

    #[inline]
    pub fn set(&self, _: &Php, value: T) {
        self.0.set(value);
    }

    #[inline]
    pub fn replace(&self, _: &Php, value: T) -> T {
        self.0.replace(value)
    }

    #[inline]
    pub fn update(&self, php: &Php, change: impl FnOnce(T) -> T)
    where
        T: Copy,
    {
        self.set(php, change(self.get(php)));
    }
}

impl<T> Global<RefCell<T>> {
    #[inline]
    pub fn borrow<'a>(&'a self, _: &'a Php) -> Ref<'a, T> {
        self.0.borrow()
    }

    #[inline]
    pub fn borrow_mut<'a>(&'a self, _: &'a Php) -> RefMut<'a, T> {
        self.0.borrow_mut()
    }

    pub fn replace(&self, _: &Php, value: T) -> T {
        self.0.replace(value)
    }

    pub fn take(&self, _: &Php) -> T
    where
        T: Default,
    {
        self.0.take()
    }
}
