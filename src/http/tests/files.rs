//! Paths under a root, and ranges.

use std::fs;
use std::os::unix::fs::{lchown, symlink};

use super::rig::{Root, visit};
use crate::http::disk::as_path;
use crate::http::file;
use crate::http::site::{Body, Router, Target};

#[test]
fn no_spelling_leads_outside_the_root_or_to_a_dotfile() {
    let root = Root::new();
    let (top, public, mut router) = (&root.top, root.top.join("public"), Router::default());
    for name in
        ["secret", "public-old/secret", "public/.env", "public/.git/secret", "public/a/b c", "public/.well-known/c"]
    {
        fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
        fs::write(top.join(name), if name.ends_with('c') { "open" } else { "secret" }).unwrap();
    }
    for (link, target) in
        [("up", ".."), ("out", "../secret"), ("old", "../public-old"), ("env", ".env"), ("in", "a"), ("loop", "loop")]
    {
        symlink(target, public.join(link)).unwrap();
        lchown(public.join(link), Some(root.site.user), None).unwrap();
    }
    let mut sent = |path: &str| match visit(&mut router, &root.site, "GET", path).target {
        Target::Answer(_, Body::File(path, _)) => Some(as_path(&path).to_owned()),
        _ => None,
    };
    assert_eq!(sent("//in/x/..%2F./b%20c"), Some(public.join("a/b c")));
    assert!(sent("/.well-known/c").is_some());

    let words = [
        "/",
        "/",
        "/",
        "..",
        ".",
        "%2e",
        "%2E%2e",
        "%2f",
        "%5c",
        "\\",
        "%00",
        "%252e",
        "%c0%ae",
        "a",
        "b%20c",
        "up",
        "out",
        "old",
        "env",
        "in",
        "loop",
        ".env",
        ".git",
        ".well-known",
        "secret",
        "public",
        "public-old",
    ];
    let mut files = 0;
    for (_, mut random) in super::random::seeds(30_000) {
        let path: String = (0..random.usize(1..5)).flat_map(|_| ["/", random.choice(words).unwrap()]).collect();
        let path = if random.bool() { path } else { path + random.choice(words).unwrap() };
        let Some(file) = sent(&path) else { continue };
        assert!(file.starts_with(&public) && fs::read(file).unwrap() == b"open", "{path}");
        files += 1;
    }
    assert!(files > 0);
}

#[test]
fn a_range_is_clipped_to_the_file_or_ignored() {
    let range = |text: &str| file::range(text.as_bytes(), 10).map(|range| if range.is_empty() { 0..0 } else { range });
    for (text, expected) in
        [("2-4", 2..5), ("2-", 2..10), ("-3", 7..10), ("-99", 0..10), ("9-99999999999999999999999", 9..10)]
    {
        assert_eq!(range(&format!("bytes={text}")), Some(expected));
    }
    for text in ["bytes=10-", "bytes=10-20", "bytes=-0"] {
        assert_eq!(range(text), Some(0..0));
    }
    for text in ["bytes=4-2", "bytes=0-1,3-4", "bytes=-", "bytes=+1-2", "lines=1-2", ""] {
        assert_eq!(range(text), None);
    }
}
