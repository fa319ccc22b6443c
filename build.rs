//! Compiles the C shims against the PHP that `PHP_CONFIG` names.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ext_php_rs_build::{PHPInfo, emit_check_cfg, emit_php_cfg_flags, emit_rerun_if_env_changed, find_php};

/// The module API numbers of PHP 8.2 and 8.5.
const SUPPORTED: std::ops::RangeInclusive<u32> = 20220829..=20250925;

fn main() -> Result<()> {
    emit_rerun_if_env_changed();
    println!("cargo:rustc-check-cfg=cfg(misuse)");

    let php = PHPInfo::get(&find_php()?)?;
    ensure!(std::env::var("CARGO_CFG_TARGET_OS")? == "linux", "phasync needs Linux: it is built on epoll");
    ensure!(SUPPORTED.contains(&php.zend_version()?), "phasync needs PHP 8.2 to 8.5, not {}", php.version()?);
    ensure!(!php.thread_safety()?, "phasync needs a non-thread-safe (NTS) PHP, and this one is thread-safe (ZTS)");
    // `#[cfg(php84)]` is for PHP 8.4 and later.
    emit_check_cfg();
    emit_php_cfg_flags(php.zend_version()?.try_into()?);

    let config = std::env::var("PHP_CONFIG").unwrap_or_else(|_| "php-config".into());
    let includes = Command::new(&config).arg("--includes").output().with_context(|| format!("cannot run {config}"))?;
    let includes = String::from_utf8(includes.stdout)?;
    let mut shim = cc::Build::new();
    println!("cargo:rerun-if-changed=src");
    add_c_files(&mut shim, Path::new("src"))?;
    shim.include("src/engine/shim")
        .includes(includes.split_whitespace().map(|flag| flag.trim_start_matches("-I")))
        .define("_GNU_SOURCE", None)
        .flag("-Wno-unused-parameter")
        .flag("-Wno-sign-compare")
        .try_compile("shim")?;

    // Helper threads, patched import slots and fork handlers all outlive PHP's dlclose().
    println!("cargo:rustc-link-arg-cdylib=-Wl,-z,nodelete");
    Ok(())
}

/// A feature keeps its C beside its Rust.
fn add_c_files(build: &mut cc::Build, folder: &Path) -> Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            add_c_files(build, &path)?;
        } else if path.extension().is_some_and(|kind| kind == "c") {
            build.file(&path);
        }
    }
    Ok(())
}
