//! The extension has none of the library's names: no string in src/ names one of its classes or namespaces.
//!
//! Nothing here can look a method of the library up by its name either. It takes closures.

use std::path::{Path, PathBuf};

/// What the extension declares itself, in lower case, as a string in Rust or C has it.
const OWN: [&str; 2] = [r"ext\\", "uninterruptible"];
/// The engine's ways to call a method by its name.
const CALLS_BY_NAME: [&str; 2] = ["zend_call_method", "try_call_method"];
/// They name classes in the advice of an error message.
const ADVICE: [&str; 1] = [r"share it through a phasync\\Pool or phasync\\Semaphore"];

fn is_breach(line: &str) -> bool {
    let is_comment = ["//", "/*", "* "].iter().any(|mark| line.trim_start().starts_with(mark));
    if is_comment || ADVICE.iter().any(|advice| line.contains(advice)) {
        return false;
    }
    let line = line.to_lowercase();
    let names_class = line.split(r"phasync\\").skip(1).any(|rest| !OWN.iter().any(|own| rest.starts_with(own)));
    let compares_prefix = line.contains(r#"b"phasync""#);
    let finds_method = line.contains("find_ptr(&object->ce->function_table");
    names_class || compares_prefix || finds_method || CALLS_BY_NAME.iter().any(|call| line.contains(call))
}

fn sources(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            sources(&path, found);
        } else if path.extension().is_some_and(|it| it == "rs" || it == "c" || it == "h") && !path.ends_with(file!()) {
            found.push(path);
        }
    }
}

#[test]
fn the_source_names_nothing_of_the_library() {
    let (mut files, mut breaches) = (Vec::new(), Vec::new());
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut files);
    assert!(files.iter().any(|path| path.ends_with("engine/shim/macros.c")));
    for path in files {
        for line in std::fs::read_to_string(&path).unwrap().lines().filter(|line| is_breach(line)) {
            breaches.push(format!("{}: {}", path.display(), line.trim()));
        }
    }
    assert_eq!(breaches, [""; 0]);
}

#[test]
fn each_kind_of_name_is_found() {
    assert!(is_breach(r#"exception::is_pending(b"phasync\\CancelledException")"#));
    assert!(is_breach(r#"name.starts_with(b"phasync\\")"#));
    assert!(is_breach(r#"name == b"phasync""#));
    assert!(is_breach(r#"ZEND_STRL("phasync\\internal\\core\\argument")"#));
    assert!(is_breach(r#"zend_call_method_with_0_params(page, NULL, NULL, "cancel", &result);"#));
    assert!(is_breach("zend_hash_str_find_ptr(&object->ce->function_table, name, length)"));
    assert!(!is_breach(r#"function("phasync\\ext\\request_run", handler!(run))"#));
}
