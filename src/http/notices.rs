//! What the server has to tell its operator. Each sentence is said once, so that no client can fill the log.

use std::collections::HashSet;

const MAX_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Notices {
    said: HashSet<String>,
    new: Vec<String>,
}

impl Notices {
    pub fn add(&mut self, text: String) {
        if self.said.len() >= MAX_REMEMBERED {
            self.said.clear();
        }
        if self.new.len() < MAX_REMEMBERED && self.said.insert(text.clone()) {
            self.new.push(text);
        }
    }

    pub fn has_new(&self) -> bool {
        !self.new.is_empty()
    }

    pub fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.new)
    }
}
