//! The computations of OpenSSL, libsodium, libargon2, zlib, bzip2, libzip and GD.

use crate::engine::Php;
use crate::hooks::libc::family::Family;
use crate::hooks::libc::manager::WaitError;
use crate::hooks::libc::{Hooked, redirect};
use crate::hooks::raw::redirect::computations::{self, Computations, Job};
use crate::hooks::raw::redirect::{archives, images};
use crate::hooks::wait;
use crate::sys::imports;

pub fn install() {
    redirect(&computations::all::<Hooks>(), &["openssl.so", "sodium.so", "zlib.so", "bz2.so", "gd.so"]);
    redirect(&archives::all::<Hooks>(), &["zip.so"]);
    // Where GD is built into PHP, its warnings cannot be redirected.
    if imports::redirect_in_libraries(&["gd.so"], &images::warnings()) > 0 {
        imports::redirect_in_libraries(&["gd.so"], &images::codecs::<Hooks>());
    }
}

struct Hooks;

impl Computations for Hooks {
    fn offload(php: &mut Php, job: Job) -> bool {
        let waited =
            Hooked::of(php, Family::Computing, |hooked| Some(wait::job(hooked, Family::Computing, || job.run())));
        waited != Some(Err(WaitError::Abort))
    }
}
