//! The long computations of other libraries: key derivation, key generation, compression and the scaling of images.
//!
//! Each works only on its arguments, and calls nothing of PHP's. So another thread can make the call while its
//! caller waits. The caller does not return before that thread has ended it, or can no longer begin it.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use crate::hooks::libc::Hooked;
use crate::hooks::libc::family::Family;
use crate::hooks::libc::manager::WaitError;
use crate::hooks::raw::redirect::offer;
use crate::hooks::wait;
use crate::sys::imports::Redirect;

type Pointer = *mut c_void;

/// A call that borrows from the stack of its caller.
struct Borrowed(*mut dyn FnMut());

// SAFETY: the caller of `offload` vouches that the call may be made on any thread.
unsafe impl Send for Borrowed {}

/// A computation for a thread. It does nothing once its caller has gone on.
struct Job(Arc<Mutex<Option<Borrowed>>>);

impl Job {
    fn run(self) {
        let mut place = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(call) = place.take() {
            // SAFETY: `offload` takes this lock before what the call borrows ends.
            unsafe { (*call.0)() };
        }
    }
}

pub enum Offloaded<T> {
    Done(T),
    /// The call is the caller's to make.
    Declined,
    /// The call has not been made, and an exception is pending.
    Aborted,
}

/// `call` gives None if it cannot be made on that thread after all.
///
/// # Safety
/// The caller is a redirected function, and `call` may be made on any thread.
pub(super) unsafe fn offload<T>(call: impl Fn() -> Option<T>) -> Offloaded<T> {
    let mut result = None;
    let mut run = || result = call();
    // SAFETY: only the lifetime changes, and the pointer is taken back below.
    let borrowed = unsafe { std::mem::transmute::<*mut (dyn FnMut() + '_), *mut dyn FnMut()>(&mut run) };
    let place = Arc::new(Mutex::new(Some(Borrowed(borrowed))));
    let wait = |hooked: &mut Hooked| {
        let job = Job(Arc::clone(&place));
        Some(wait::job(hooked, Family::Computing, || job.run()))
    };
    // SAFETY: the caller is a redirected function.
    let waited = unsafe { offer(|php| Hooked::of(php, Family::Computing, wait)) };
    place.lock().unwrap_or_else(PoisonError::into_inner).take();
    match result {
        Some(result) => Offloaded::Done(result),
        None if waited == Some(Err(WaitError::Abort)) => Offloaded::Aborted,
        None => Offloaded::Declined,
    }
}

/// Gives the redirects of those functions whose library is loaded. Each entry has a function's signature and the body of its
/// replacement, which can name the function as `$original`.
macro_rules! replacements {
    ($original:ident; $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)+) => {{
        let mut all = Vec::new();
        $({
            #[allow(clippy::unused_unit)]
            type Function = unsafe extern "C" fn($($type),*) -> $result;
            static ORIGINAL: std::sync::OnceLock<Function> = std::sync::OnceLock::new();
            #[allow(clippy::unused_unit)]
            unsafe extern "C" fn replacement($($argument: $type),*) -> $result {
                let $original = *ORIGINAL.wait();
                // SAFETY: the caller's own call, with arguments that are as its library documents them.
                unsafe { $body }
            }
            let name = std::ffi::CString::new(stringify!($name)).unwrap_or_default();
            // SAFETY: both have the function's signature.
            unsafe {
                if let Some(original) = $crate::sys::imports::find::<Function>(&name) {
                    ORIGINAL.get_or_init(|| original);
                    all.push(Redirect::new(stringify!($name), replacement as *const ()));
                }
            }
        })+
        all
    }};
}
pub(super) use replacements;

/// Each entry has a function's signature, what it returns when it fails, and when it is worth a thread.
macro_rules! computations {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty, $failure:expr, $is_long:expr;)+) => {
        pub fn all() -> Vec<Redirect> {
            replacements! { original; $($name($($argument: $type),*) -> $result = {
                let call = || original($($argument),*);
                match if $is_long { offload(|| Some(call())) } else { Offloaded::Declined } {
                    Offloaded::Done(result) => result,
                    Offloaded::Declined => call(),
                    Offloaded::Aborted => $failure,
                }
            };)+ }
        }
    };
}

// Below each of these, a call takes about a millisecond or less.
pub const LEAST_ITERATIONS: u32 = 2000;
const LEAST_BYTES: c_uint = 64 << 10;
const LEAST_PIXELS: i64 = 200 * 200;
/// With longer sides GD may report an overflow, which it does through PHP.
const LONGEST_SIDE: c_uint = 16_384;

/// The start of zlib's `z_stream`.
#[repr(C)]
struct Deflation {
    input: Pointer,
    available: c_uint,
}

/// The start of GD's `gdImage`.
#[repr(C)]
pub(super) struct Image {
    pixels: Pointer,
    width: c_uint,
    height: c_uint,
}

fn area(width: impl Into<i64>, height: impl Into<i64>) -> i64 {
    width.into().saturating_mul(height.into())
}

impl Image {
    pub(super) fn is_large(&self) -> bool {
        area(self.width, self.height) >= LEAST_PIXELS
    }

    fn is_worth_scaling_to(&self, width: c_uint, height: c_uint) -> bool {
        [self.width, self.height, width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side))
            && area(self.width, self.height).max(area(width, height)) >= LEAST_PIXELS
    }
}

computations! {
    argon2_hash(
        time: u32, memory: u32, lanes: u32, password: Pointer, password_size: usize, salt: Pointer, salt_size: usize,
        hash: Pointer, hash_size: usize, encoded: Pointer, encoded_size: usize, kind: c_int, version: u32
    ) -> c_int, -1, true;
    argon2_verify(encoded: Pointer, password: Pointer, size: usize, kind: c_int) -> c_int, -1, true;

    crypto_pwhash(key: Pointer, key_size: u64, password: Pointer, size: u64, salt: Pointer, time: u64, memory: usize, kind: c_int)
        -> c_int, -1, true;
    crypto_pwhash_argon2id(key: Pointer, key_size: u64, password: Pointer, size: u64, salt: Pointer, time: u64, memory: usize, kind: c_int)
        -> c_int, -1, true;
    crypto_pwhash_str(hash: Pointer, password: Pointer, size: u64, time: u64, memory: usize) -> c_int, -1, true;
    crypto_pwhash_str_alg(hash: Pointer, password: Pointer, size: u64, time: u64, memory: usize, kind: c_int) -> c_int, -1, true;
    crypto_pwhash_str_verify(hash: Pointer, password: Pointer, size: u64) -> c_int, -1, true;
    crypto_pwhash_scryptsalsa208sha256(key: Pointer, key_size: u64, password: Pointer, size: u64, salt: Pointer, time: u64, memory: usize)
        -> c_int, -1, true;
    crypto_pwhash_scryptsalsa208sha256_str(hash: Pointer, password: Pointer, size: u64, time: u64, memory: usize) -> c_int, -1, true;
    crypto_pwhash_scryptsalsa208sha256_str_verify(hash: Pointer, password: Pointer, size: u64) -> c_int, -1, true;

    PKCS5_PBKDF2_HMAC(
        password: Pointer, size: c_int, salt: Pointer, salt_size: c_int, iterations: c_int, digest: Pointer, key_size: c_int, key: Pointer
    ) -> c_int, 0, iterations >= LEAST_ITERATIONS as c_int;
    EVP_KDF_derive(context: Pointer, key: Pointer, size: usize, parameters: Pointer) -> c_int, 0, true;
    EVP_PKEY_keygen(context: Pointer, key: Pointer) -> c_int, 0, true;
    EVP_PKEY_paramgen(context: Pointer, key: Pointer) -> c_int, 0, true;

    // Unlike inflate(), it allocates nothing, and so does not call PHP's allocator.
    deflate(stream: *mut Deflation, flush: c_int) -> c_int, -2, stream.as_ref().is_some_and(|stream| stream.available >= LEAST_BYTES);
    BZ2_bzBuffToBuffCompress(output: Pointer, output_size: Pointer, input: Pointer, size: c_uint, block: c_int, verbosity: c_int, work: c_int)
        -> c_int, -2, size >= LEAST_BYTES / 4;

    gdImageCopyResampled(
        target: Pointer, source: Pointer, x: c_int, y: c_int, from_x: c_int, from_y: c_int,
        width: c_int, height: c_int, from_width: c_int, from_height: c_int
    ) -> (), (), area(width, height).max(area(from_width, from_height)) >= LEAST_PIXELS;
    gdImageScale(image: *mut Image, width: c_uint, height: c_uint)
        -> Pointer, std::ptr::null_mut(), image.as_ref().is_some_and(|image| image.is_worth_scaling_to(width, height));
    gdImageRotateInterpolated(image: *mut Image, degrees: f32, background: c_int)
        -> Pointer, std::ptr::null_mut(), image.as_ref().is_some_and(|image| image.is_worth_scaling_to(1, 1));
}
