//! The system's crypt_r(). PHP's own copy of that code is not exported, and its caller allocates from PHP's heap.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

type Crypt = unsafe extern "C" fn(*const c_char, *const c_char, *mut c_void) -> *const c_char;

/// More than `struct crypt_data` takes in libxcrypt, glibc and musl.
const DATA_SIZE: usize = 160 << 10;

// SAFETY: the names are C strings, and that is the function's signature. musl has it in libc itself.
static CRYPT: LazyLock<Option<Crypt>> = LazyLock::new(|| unsafe {
    let open = |name: &CStr| Some(libc::dlopen(name.as_ptr(), libc::RTLD_LAZY)).filter(|library| !library.is_null());
    let library = open(c"libcrypt.so.1").or_else(|| open(c"libcrypt.so.2")).unwrap_or(libc::RTLD_DEFAULT);
    std::mem::transmute::<*mut c_void, Option<Crypt>>(libc::dlsym(library, c"crypt_r".as_ptr()))
});

/// Loads the library, which a thread that may be running at a fork must not do.
pub fn is_available() -> bool {
    CRYPT.is_some()
}

/// None if the library refuses the setting, or does not have its method.
pub fn hash(password: &CStr, setting: &CStr) -> Option<Vec<u8>> {
    let mut data = vec![0_u64; DATA_SIZE / 8];
    // SAFETY: the data is zeroed and large enough, and the result is null or a C string within it.
    let hash = unsafe {
        let hash = (*CRYPT)?(password.as_ptr(), setting.as_ptr(), data.as_mut_ptr().cast());
        if hash.is_null() { &[] } else { CStr::from_ptr(hash).to_bytes() }
    };
    (hash.get(..3)? == setting.to_bytes().get(..3)?).then(|| hash.to_vec())
}
