//! Where a normalised path leads under a document root: never to a dotfile, and out of the root only by a link that the
//! application cannot have made.

use std::fs;
use std::os::unix::ffi::OsStringExt;

use super::names;
use crate::http::disk::{Disk, Fault, Kind, Stat, as_path};
use crate::http::notices::Notices;
use crate::http::rules::{Folder, RuleFiles};

/// The kernel follows as many links.
const MAX_LINKS: usize = 40;

pub struct Site {
    /// Absolute. It may be a link that a deployment moves.
    pub root: Vec<u8>,
    /// The paths of `--follow-link`, such as `/uploads`.
    pub links: Vec<Vec<u8>>,
    /// If not, whatever is no static file is passed on.
    pub runs_scripts: bool,
    /// Whom the application runs as.
    pub user: u32,
}

#[derive(Clone, Copy)]
pub enum Found {
    Directory,
    File(Stat),
    Fault(Fault),
}

pub struct Place {
    pub found: Found,
    /// The path up to here is directories, and then what was found or is missing.
    pub end: usize,
    /// Where that is on the disk, with no link in it.
    pub real: Vec<u8>,
    pub folders: Vec<Folder>,
    /// False past a link to where uploads are kept.
    pub may_run: bool,
    /// True past a link that the application may have made, which leads elsewhere under the root.
    pub is_alias: bool,
}

pub struct Walker<'a> {
    pub site: &'a Site,
    /// With no link in it, and no slash after it.
    pub root: &'a [u8],
    pub disk: &'a mut Disk,
    pub rules: &'a mut RuleFiles,
    pub notices: &'a mut Notices,
}

impl Walker<'_> {
    pub fn walk(&mut self, path: &[u8]) -> Place {
        let mut real = Vec::with_capacity(self.root.len() + path.len());
        real.extend_from_slice(self.root);
        let mut place =
            Place { found: Found::Directory, end: 0, real, folders: Vec::new(), may_run: true, is_alias: false };
        place.found = self.descend(path, &mut place).unwrap_or_else(Found::Fault);
        place
    }

    fn descend(&mut self, path: &[u8], place: &mut Place) -> Result<Found, Fault> {
        // Where the last link out of the root has led.
        let mut outside = None;
        let mut segments = path.split(|&byte| byte == b'/').filter(|segment| !segment.is_empty()).enumerate();
        loop {
            if let Some(rules) = self.rules.of(&place.real, self.disk, self.notices)? {
                place.folders.push(Folder { end: place.end, rules });
            }
            let Some((depth, segment)) = segments.next() else { return Ok(Found::Directory) };
            place.end += 1 + segment.len();
            if names::is_hidden(segment, depth) {
                return Err(Fault::Missing);
            }
            place.real.push(b'/');
            place.real.extend_from_slice(segment);
            let mut stat = self.disk.lstat(&place.real)?;
            if stat.kind == Kind::Link {
                self.follow(&path[..place.end], place, &mut outside)?;
                stat = self.disk.stat(if place.real.is_empty() { b"/" } else { &place.real })?;
            }
            match stat.kind {
                Kind::Directory => {}
                Kind::File => return Ok(Found::File(stat)),
                _ => return Err(Fault::Missing),
            }
        }
    }

    fn follow(&mut self, name: &[u8], place: &mut Place, outside: &mut Option<Vec<u8>>) -> Result<(), Fault> {
        let (target, is_trusted) = self.resolve(&place.real)?;
        let below = |top: &[u8]| target.strip_prefix(top).filter(|rest| matches!(rest, [] | [b'/', ..]));
        let inside = below(self.root).or_else(|| below(outside.as_deref()?));
        let is_hidden = match inside {
            Some(rest) => rest.split(|&byte| byte == b'/').skip(1).enumerate().any(|it| names::is_hidden(it.1, it.0)),
            None => names::last_segment(&target).starts_with(b"."),
        };
        let is_for_uploads = self.site.links.iter().any(|link| link == name) || self.is_laravel_storage(name, &target);
        let (link, flag) = (as_path(&place.real).display(), as_path(&name[1..]).display());
        let refusal = match () {
            () if !Folder::follow_links(&place.folders) => {
                Some(format!("Options in .htaccess forbids the link {link}"))
            }
            () if is_for_uploads => None,
            () if is_hidden => return Err(Fault::Missing),
            () if is_trusted || inside.is_some() => None,
            () => Some(format!(
                "The link {link} leads out of the document root, and the application could have made it. \
                 To serve it, give it to root with `chown -h root`, or use --follow-link {flag}"
            )),
        };
        if let Some(refusal) = refusal {
            self.notices.add(refusal);
            return Err(Fault::Forbidden);
        }
        place.may_run &= !is_for_uploads;
        place.is_alias |= !is_trusted && !is_for_uploads;
        if inside.is_none() {
            *outside = Some(target.clone());
        }
        place.real = target;
        Ok(())
    }

    /// `artisan storage:link` makes it, as the application's user.
    fn is_laravel_storage(&mut self, name: &[u8], target: &[u8]) -> bool {
        name == b"/storage" && {
            let project = &self.root[..memchr::memrchr(b'/', self.root).unwrap_or(0)];
            // A deployment may link `storage` to a folder that its releases share.
            let storage = self.resolve(&[project, b"/storage"].concat());
            storage.is_ok_and(|(storage, _)| target == [&storage[..], b"/app/public"].concat())
        }
    }

    /// Returns the path with no link in it, and true if each link on the way belongs to root or to another user.
    fn resolve(&mut self, path: &[u8]) -> Result<(Vec<u8>, bool), Fault> {
        let (mut real, mut rest) = (Vec::new(), path.to_vec());
        let (mut links, mut is_trusted) = (0, true);
        while !rest.is_empty() {
            let parent = real.len();
            let length = memchr::memchr(b'/', &rest).map_or(rest.len(), |slash| slash + 1);
            match rest[..length].strip_suffix(b"/").unwrap_or(&rest) {
                b"" | b"." => {}
                b".." => real.truncate(memchr::memrchr(b'/', &real).unwrap_or(0)),
                segment => real.extend([b"/", segment].concat()),
            }
            rest.drain(..length);
            if real.len() <= parent
                || (self.root.starts_with(&real) && matches!(self.root.get(real.len()), None | Some(b'/')))
            {
                continue;
            }
            let stat = self.disk.lstat(&real)?;
            if stat.kind == Kind::Link {
                links += 1;
                if links > MAX_LINKS {
                    return Err(Fault::Missing);
                }
                is_trusted &= stat.owner == 0 || stat.owner != self.site.user;
                let target = fs::read_link(as_path(&real))?.into_os_string().into_vec();
                real.truncate(if target.starts_with(b"/") { 0 } else { parent });
                rest = [&target[..], b"/", &rest].concat();
            }
        }
        Ok((real, is_trusted))
    }
}
