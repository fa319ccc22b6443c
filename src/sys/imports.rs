//! Redirects calls that loaded code makes through a table: its imports from libc, or a stream's operations.

use std::ffi::{CStr, c_int, c_void};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

use super::memory::page_size;

const DT_PLTRELSZ: i64 = 2;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_RELA: i64 = 7;
const DT_RELASZ: i64 = 8;
const DT_JMPREL: i64 = 23;

/// GLOB_DAT and JUMP_SLOT: the relocations that fill an import slot.
#[cfg(target_arch = "x86_64")]
const IMPORTS: [u32; 2] = [6, 7];
#[cfg(target_arch = "aarch64")]
const IMPORTS: [u32; 2] = [1025, 1026];

#[repr(C)]
struct Dynamic {
    tag: i64,
    value: usize,
}

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: i64,
}

/// The executable or a shared library.
struct Image {
    base: usize,
    file_name: Vec<u8>,
    headers: Vec<Elf64_Phdr>,
}

/// A function of libc, and the one with the same signature that takes its place.
pub struct Redirect {
    name: &'static str,
    replacement: usize,
}

impl Redirect {
    /// # Safety
    /// `replacement` is an `extern "C"` function that does what callers of `name` expect.
    pub unsafe fn new(name: &'static str, replacement: *const ()) -> Self {
        Self { name, replacement: replacement.expose_provenance() }
    }
}

fn images() -> Vec<Image> {
    unsafe extern "C" fn collect(info: *mut dl_phdr_info, _: usize, images: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded image, and `images` is the vector below.
        unsafe {
            let path = CStr::from_ptr((*info).dlpi_name).to_bytes();
            (*images.cast::<Vec<Image>>()).push(Image {
                base: (*info).dlpi_addr as usize,
                file_name: path.rsplit(|byte| *byte == b'/').next().unwrap_or_default().to_vec(),
                headers: std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into()).to_vec(),
            });
        }
        0
    }
    let mut images = Vec::new();
    // SAFETY: `collect` takes the vector that is passed.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut images).cast()) };
    images
}

impl Image {
    fn segment(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        let offset = address.checked_sub(self.base)? as u64;
        self.headers
            .iter()
            .find(|header| header.p_type == kind && (header.p_vaddr..header.p_vaddr + header.p_memsz).contains(&offset))
    }

    /// # Safety
    /// `place` holds a function pointer that `value` can stand in for.
    unsafe fn write(&self, place: *mut usize, value: usize) -> bool {
        let Some(segment) = self.segment(libc::PT_LOAD, place.addr()) else { return false };
        let (size, executable) = (page_size(), if segment.p_flags & libc::PF_X != 0 { libc::PROT_EXEC } else { 0 });
        let page = place.map_addr(|address| address & !(size - 1)).cast::<c_void>();
        // The loader protects only the whole pages of the RELRO segment.
        let relocated = self
            .segment(libc::PT_GNU_RELRO, place.addr())
            .and(self.segment(libc::PT_GNU_RELRO, page.addr() + size - 1));
        let protected = relocated.is_some() || segment.p_flags & libc::PF_W == 0;
        // SAFETY: the page is of this image and gets its protection back. The store is one aligned word.
        unsafe {
            if protected && libc::mprotect(page, size, libc::PROT_READ | libc::PROT_WRITE | executable) != 0 {
                return false;
            }
            place.write_volatile(value);
            if protected {
                libc::mprotect(page, size, libc::PROT_READ | executable);
            }
        }
        true
    }

    /// Returns how many of `redirects` this image imports.
    fn redirect(&self, redirects: &[Redirect]) -> usize {
        let Some(dynamic) = self.headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC) else { return 0 };
        let mut done = vec![false; redirects.len()];
        // SAFETY: the loader has walked these same tables. The slots that are written hold the named functions.
        unsafe {
            let first = (self.base + dynamic.p_vaddr as usize) as *const Dynamic;
            let entries = || (0..).map(|index| &*first.add(index)).take_while(|entry| entry.tag != 0);
            let value = |tag| entries().find(|entry| entry.tag == tag).map(|entry| entry.value);
            // glibc has added the base to these addresses, and musl has not.
            let address = |tag| value(tag).map(|value| if value < self.base { value + self.base } else { value });
            let (Some(symbols), Some(names)) = (address(DT_SYMTAB), address(DT_STRTAB)) else { return 0 };
            for (table, size) in [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)] {
                let (Some(table), Some(size)) = (address(table), value(size)) else { continue };
                let relocations =
                    std::slice::from_raw_parts(table as *const Relocation, size / size_of::<Relocation>());
                for relocation in relocations.iter().filter(|relocation| IMPORTS.contains(&relocation.kind)) {
                    let symbol = &*(symbols as *const Elf64_Sym).add(relocation.symbol as usize);
                    let name = CStr::from_ptr((names + symbol.st_name as usize) as *const _).to_bytes();
                    // A symbol with a value is the process's address of that function: our own call would come back here.
                    let found =
                        redirects.iter().position(|redirect| symbol.st_value == 0 && redirect.name.as_bytes() == name);
                    if let Some(index) = found {
                        done[index] |=
                            self.write((self.base + relocation.offset) as *mut usize, redirects[index].replacement);
                    }
                }
            }
        }
        done.iter().filter(|done| **done).count()
    }
}

/// Redirects the imports of the image that holds `address`, and returns how many it has of them.
pub fn redirect_in_image_of(address: usize, redirects: &[Redirect]) -> usize {
    let holders = images().into_iter().filter(|image| image.segment(libc::PT_LOAD, address).is_some());
    holders.map(|image| image.redirect(redirects)).sum()
}

/// Redirects the imports of the libraries whose file names start with one of `prefixes`.
/// Returns how many they have of them.
pub fn redirect_in_libraries(prefixes: &[&str], redirects: &[Redirect]) -> usize {
    libraries(prefixes).map(|image| image.redirect(redirects)).sum()
}

/// Returns the addresses of the variables of the libraries whose file names start with one of `prefixes`.
pub fn data_of_libraries(prefixes: &[&str]) -> Vec<std::ops::Range<usize>> {
    let mut data = Vec::new();
    for image in libraries(prefixes) {
        for header in image.headers.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W != 0) {
            let start = image.base + header.p_vaddr as usize;
            data.push(start..start + header.p_memsz as usize);
        }
    }
    data
}

fn libraries(prefixes: &[&str]) -> impl Iterator<Item = Image> {
    images().into_iter().filter(|image| prefixes.iter().any(|prefix| image.file_name.starts_with(prefix.as_bytes())))
}

/// Overwrites a function pointer in the static data of an image, read-only or not.
///
/// # Safety
/// `place` holds a function pointer that `value` can stand in for.
pub unsafe fn overwrite(place: *mut usize, value: usize) -> bool {
    // SAFETY: the caller vouches for the place.
    images().iter().any(|image| unsafe { image.write(place, value) })
}

/// A function or variable of a library that an extension has loaded. The library is never unloaded afterwards.
///
/// # Safety
/// `T` is a pointer to what has that name.
pub unsafe fn find<T: Copy>(name: &CStr) -> Option<T> {
    // SAFETY: the name is a C string, the result of dladdr() is plain data, and nothing is loaded.
    unsafe {
        let (address, mut image) = (libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()), std::mem::zeroed());
        (!address.is_null() && libc::dladdr(address, &mut image) != 0).then(|| {
            libc::dlopen(image.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
            std::mem::transmute_copy(&address)
        })
    }
}

/// Names the function that takes the place of each function of libc.
macro_rules! redirects {
    ($($name:literal => $replacement:expr),* $(,)?) => {
        // SAFETY: each replacement has its original's signature, and does what it does or fails as it may.
        unsafe { [$($crate::sys::imports::Redirect::new($name, $replacement as *const ())),*] }
    };
}
pub(crate) use redirects;
