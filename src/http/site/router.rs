//! What is kept of the disk from one request to the next, for all of a server's sites.

use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::contents::Contents;
use super::outcome::{Route, Target};
use super::route::Routing;
use super::walk::{Site, Walker};
use crate::http::disk::{Disk, Fault, as_path};
use crate::http::error::Error;
use crate::http::notices::Notices;
use crate::http::rules::{RequestView, RuleFiles};

const MAX_ROOTS: usize = 4096;

#[derive(Default)]
pub struct Router {
    pub(in crate::http) disk: Disk,
    pub notices: Notices,
    rules: RuleFiles,
    contents: Contents,
    /// Where each root led when it was last looked up.
    roots: FxHashMap<Vec<u8>, Rc<[u8]>>,
}

impl Router {
    pub fn route(&mut self, site: &Site, request: RequestView) -> Route {
        let root = match self.real_root(&site.root) {
            Ok(root) => root,
            Err(fault) => {
                self.notices.add(format!("Cannot read the document root {}", as_path(&site.root).display()));
                let target =
                    if site.runs_scripts { Target::refusal(Error::from(fault).status()) } else { Target::Pass };
                return Route { target, edits: None };
            }
        };
        let walker =
            Walker { site, root: &root, disk: &mut self.disk, rules: &mut self.rules, notices: &mut self.notices };
        Routing::new(walker, &mut self.contents, &root, request).route()
    }

    /// Looks each time, since the root may be a link that a deployment moves.
    fn real_root(&mut self, root: &[u8]) -> Result<Rc<[u8]>, Fault> {
        let identity = self.disk.stat(root)?.identity;
        if let Some(real) = self.roots.get(root)
            && self.disk.lstat(real).is_ok_and(|stat| stat.identity == identity)
        {
            return Ok(real.clone());
        }
        let real = fs::canonicalize(as_path(root))?.into_os_string().into_vec();
        let real: Rc<[u8]> = real.strip_suffix(b"/").unwrap_or(&real).into();
        if self.roots.len() >= MAX_ROOTS {
            self.roots.clear();
        }
        self.roots.insert(root.to_vec(), real.clone());
        Ok(real)
    }
}
