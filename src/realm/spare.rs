//! What ended realms leave for the next ones, because it is slow to make.

const MAX_SPARE: usize = 64;
/// So many stay however long they go unused.
const MIN_SPARE: usize = 2;

/// The last to be given back is the first to be used again, since the processor still has it.
pub struct Spare<T> {
    items: Vec<T>,
    /// So many at the bottom have not been taken since the last trim.
    unused: usize,
}

impl<T> Spare<T> {
    pub const fn new() -> Self {
        Self { items: Vec::new(), unused: 0 }
    }

    pub fn take(&mut self) -> Option<T> {
        let item = self.items.pop();
        self.unused = self.unused.min(self.items.len());
        item
    }

    pub fn put(&mut self, item: T) {
        if self.items.len() < MAX_SPARE {
            self.items.push(item);
        }
    }

    pub fn trim(&mut self) {
        self.items.drain(..self.unused.saturating_sub(MIN_SPARE));
        self.unused = self.items.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_has_been_used_between_two_trims() {
        let mut spare = Spare::new();
        for item in 0..100 {
            spare.put(item);
        }
        spare.trim();
        assert_eq!(spare.items.len(), MAX_SPARE);
        let used: Vec<_> = (0..3).filter_map(|_| spare.take()).collect();
        for item in used {
            spare.put(item);
        }
        spare.trim();
        assert_eq!(spare.items, [59, 60, 63, 62, 61]);
        spare.trim();
        assert_eq!(spare.items, [62, 61]);
    }
}
