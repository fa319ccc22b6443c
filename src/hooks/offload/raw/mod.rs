//! The computations of OpenSSL, libsodium, libargon2, zlib, bzip2, libzip and GD.

mod archives;
pub mod computations;
pub mod crypt;
mod images;

use crate::hooks::libc::redirect;
use crate::sys::imports;

pub fn install() {
    redirect(&computations::all(), &["openssl.so", "sodium.so", "zlib.so", "bz2.so", "gd.so"]);
    redirect(&archives::all(), &["zip.so"]);
    // Where GD is built into PHP, its warnings cannot be redirected.
    if imports::redirect_in_libraries(&["gd.so"], &images::warnings()) > 0 {
        imports::redirect_in_libraries(&["gd.so"], &images::codecs());
    }
}
