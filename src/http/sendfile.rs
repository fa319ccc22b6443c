//! `X-Sendfile` and `X-Accel-Redirect`: a page names a file, and the server sends it.

use std::path::PathBuf;

use percent_encoding::percent_decode;

use super::disk::as_path;
use super::reply::Reply;

/// The directories whose files may be named. Each may be a link that a deployment moves.
#[derive(Default)]
pub struct Sendfile(pub Vec<PathBuf>);

impl Sendfile {
    /// Takes the header out of a reply that has it, and returns the file; or else what the header says.
    pub fn take(&self, reply: &mut Reply) -> Option<Result<PathBuf, String>> {
        if self.0.is_empty() {
            return None;
        }
        let (is_url, value) = match reply.fields().get("x-sendfile") {
            Some(path) => (false, path.to_vec()),
            None => (true, reply.fields().get("x-accel-redirect")?.split(|&byte| byte == b'?').next()?.to_vec()),
        };
        reply.remove("x-sendfile");
        reply.remove("x-accel-redirect");
        let decoded: Vec<u8> = percent_decode(&value).collect();
        let relative = as_path(&decoded).strip_prefix("/").unwrap_or(as_path(&decoded));
        for folder in &self.0 {
            let Ok(real) = folder.canonicalize() else { continue };
            let mut meanings = vec![as_path(&value).to_owned(), as_path(&decoded).to_owned()];
            if is_url {
                // As nginx's `root` and `alias` would map it.
                meanings.extend(folder.parent().into_iter().chain([folder.as_path()]).map(|top| top.join(relative)));
            }
            let mut files =
                meanings.iter().filter(|path| path.is_absolute()).filter_map(|path| path.canonicalize().ok());
            if let Some(file) = files.find(|file| file.starts_with(&real)) {
                return Some(Ok(file));
            }
        }
        Some(Err(String::from_utf8_lossy(&value).into()))
    }
}
