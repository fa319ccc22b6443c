//! An application's `.htaccess` files, with the meanings that Apache 2.4 gives them.
//!
//! ```text
//! files                  finds a folder's file, and keeps it compiled until it changes
//! syntax -> compile      text -> a tree of directives -> sections
//! section                what applies to one request: the sections of each folder, and then those of <Files>
//! access  rewrite  redirect  environment  headers  types      a family of directives each
//! context  template  pattern                                  what they read of a request, and how
//! ```
//!
//! Rules fail closed: a directive that may restrict access and cannot be obeyed closes its section to every request.

mod access;
mod compile;
mod context;
mod environment;
mod files;
mod headers;
mod pattern;
mod redirect;
mod rewrite;
mod section;
mod syntax;
mod template;
mod types;

pub use context::{Context, RequestView};
pub use files::RuleFiles;
pub use headers::Edits;
pub use pattern::TooCostly;
pub use redirect::Verdict;
pub use section::{ErrorDocument, Folder, Layers};
pub use types::{Handler, Media};
