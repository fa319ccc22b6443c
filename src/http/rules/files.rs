//! The `.htaccess` of each folder, compiled once for each text that it has.

use std::io::Read;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::compile::{closed, compile};
use super::section::RuleFile;
use crate::http::disk::{self, Disk, Fault, Stat};
use crate::http::notices::Notices;

const MAX_FILE: u64 = 1 << 20;
const MAX_FILES: usize = 4096;

struct Known {
    /// None while the file is so new that it could change without its times changing.
    stat: Option<Stat>,
    text: Vec<u8>,
    rules: Rc<RuleFile>,
}

#[derive(Default)]
pub struct RuleFiles {
    known: FxHashMap<Vec<u8>, Known>,
    path: Vec<u8>,
}

impl RuleFiles {
    /// Returns the rules of a folder, if it has any.
    pub fn of(&mut self, folder: &[u8], disk: &mut Disk, notices: &mut Notices) -> Result<Option<Rc<RuleFile>>, Fault> {
        folder.clone_into(&mut self.path);
        self.path.extend_from_slice(b"/.htaccess");
        let stat = match disk.stat(&self.path) {
            Err(Fault::Missing) => return Ok(None),
            stat => stat?,
        };
        if let Some(known) = self.known.get(&self.path).filter(|known| known.stat == Some(stat)) {
            return Ok(Some(known.rules.clone()));
        }
        let (path, is_settled) = (disk::as_path(&self.path), stat.is_settled());
        let mut text = Vec::new();
        let read = disk::open(path).and_then(|(file, _)| Ok(file.take(MAX_FILE + 1).read_to_end(&mut text)?));
        let why = match read {
            Err(Fault::Unavailable) => return Err(Fault::Unavailable),
            Err(_) => Some("cannot be read"),
            Ok(length) => (length as u64 > MAX_FILE).then_some("is longer than 1 MiB"),
        };
        if let Some(why) = why {
            notices.add(format!("{} {why}. Every request under this folder gets 403", path.display()));
            return Ok(Some(Rc::new(closed())));
        }
        let rules = match self.known.remove(&self.path) {
            Some(known) if known.text == text => known.rules,
            _ => {
                let (rules, said) = compile(&text);
                for (line, notice) in said {
                    notices.add(format!("{}:{line}: {notice}", path.display()));
                }
                Rc::new(rules)
            }
        };
        if self.known.len() >= MAX_FILES {
            self.known.clear();
        }
        self.known.insert(self.path.clone(), Known { stat: is_settled.then_some(stat), text, rules: rules.clone() });
        Ok(Some(rules))
    }
}
