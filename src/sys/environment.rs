//! An environment that can take the place of the process's, so that `getenv()` and child processes see it.

use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_char};
use std::ptr::null;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

unsafe extern "C" {
    pub(super) static mut environ: *const *const c_char;
}

/// Another thread may be in the middle of a `getenv()`, as in a lookup of a name. It has this long to finish.
const GRACE: Duration = Duration::from_secs(2);

enum Memory {
    List { _addresses: Vec<usize> },
    Text { _text: Arc<CStr> },
}

static RETIRED: Mutex<VecDeque<(Instant, Memory)>> = Mutex::new(VecDeque::new());
/// The last copy of the process's variables. Its strings are shared for as long as those stay the same.
static LAST_COPY: Mutex<Vec<Arc<CStr>>> = Mutex::new(Vec::new());

/// The variables of the present environment whose names start so, each with its value and a null byte.
pub fn starting_with(prefix: &[u8]) -> Vec<u8> {
    // SAFETY: the list is null, or C strings up to a null. Only PHP's thread changes it.
    unsafe {
        let list = environ;
        let entries = (0..).map_while(|index| list.as_ref().and_then(|_| list.add(index).read().as_ref()));
        let texts = entries.map(|entry| CStr::from_ptr(entry).to_bytes_with_nul());
        texts.filter(|text| text.starts_with(prefix)).flatten().copied().collect()
    }
}

fn retire(memory: impl IntoIterator<Item = Memory>) {
    let (mut retired, now) = (RETIRED.lock(), Instant::now());
    while retired.front().is_some_and(|(since, _)| now - *since > GRACE) {
        retired.pop_front();
    }
    retired.extend(memory.into_iter().map(|memory| (now, memory)));
}

/// A string that another environment has too is left to that one.
fn retire_texts(texts: impl IntoIterator<Item = Arc<CStr>>) {
    retire(texts.into_iter().filter(|text| Arc::strong_count(text) == 1).map(|text| Memory::Text { _text: text }));
}

pub struct Environment {
    /// The addresses of the variables. The last is null.
    addresses: Vec<usize>,
    texts: Vec<Arc<CStr>>,
    /// The process's own, while this is in its place.
    displaced: Option<*const *const c_char>,
}

impl Environment {
    /// A copy of the process's, which takes its place at once.
    pub fn enter() -> Self {
        let mut last = LAST_COPY.lock();
        // SAFETY: the list ends with null, and has C strings. Only this thread changes it.
        unsafe {
            let all = (0..).map(|index| if environ.is_null() { null() } else { *environ.add(index) });
            let all = all.take_while(|text| !text.is_null()).map(|text| CStr::from_ptr(text));
            if !all.clone().eq(last.iter().map(|text| &**text)) {
                retire_texts(std::mem::replace(&mut *last, all.map(Arc::from).collect()));
            }
        }
        let texts = last.clone();
        let mut addresses = Vec::with_capacity(texts.len() + 64);
        addresses.extend(texts.iter().map(|text| text.as_ptr().expose_provenance()).chain([0]));
        let mut copy = Self { addresses, texts, displaced: None };
        copy.exchange();
        copy
    }

    #[inline]
    pub fn exchange(&mut self) {
        // SAFETY: each list outlives its turn, and by `GRACE`.
        unsafe {
            match self.displaced.take() {
                Some(own) => environ = own,
                None => self.displaced = Some((&raw mut environ).replace(self.addresses.as_ptr().cast())),
            }
        }
    }

    /// Like `putenv()`: `NAME=value` sets a variable, and `NAME` removes it. This environment must be the process's.
    pub fn put(&mut self, setting: CString) {
        let name_of = |text: &CStr| text.to_bytes().iter().position(|byte| *byte == b'=');
        let name = &setting.to_bytes()[..name_of(&setting).unwrap_or(setting.count_bytes())];
        let is_same = |text: &Arc<CStr>| text.to_bytes().strip_prefix(name).is_some_and(|rest| rest.starts_with(b"="));
        if let Some(index) = self.texts.iter().position(is_same) {
            self.addresses.remove(index);
            retire_texts([self.texts.remove(index)]);
        }
        if name_of(&setting).is_none() {
            return;
        }
        if self.addresses.len() == self.addresses.capacity() {
            let mut larger = Vec::with_capacity(2 * self.addresses.len());
            larger.extend(&self.addresses);
            self.exchange();
            retire([Memory::List { _addresses: std::mem::replace(&mut self.addresses, larger) }]);
            self.exchange();
        }
        let setting = Arc::<CStr>::from(setting);
        self.addresses.push(0);
        self.addresses[self.texts.len()] = setting.as_ptr().expose_provenance();
        self.texts.push(setting);
    }
}

impl Drop for Environment {
    fn drop(&mut self) {
        if self.displaced.is_some() {
            self.exchange();
        }
        retire([Memory::List { _addresses: std::mem::take(&mut self.addresses) }]);
        retire_texts(self.texts.drain(..));
    }
}
