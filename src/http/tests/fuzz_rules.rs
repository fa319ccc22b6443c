//! Random `.htaccess` files, whole and damaged, under random paths.

use std::fs;

use super::random::{mutate, seeds};
use super::rig::{Root, visit};
use crate::http::disk::as_path;
use crate::http::fields;
use crate::http::site::{Body, Router, Target};

const LINES: [&str; 30] = [
    "RewriteRule ^(.*)$ closed/$1 [L]",
    "RewriteRule ^a/(.*) $1",
    "RewriteRule ^(.*)/(.*) $2/../$1 [N,DPI]",
    "RewriteRule (.+) $1$1 [N]",
    "RewriteRule ^a/(.*) %{DOCUMENT_ROOT}/../$1 [B,END]",
    "RewriteRule ^a/(.*) /$1 [R=301,NE]",
    "RewriteRule ^(.*) index.php?q=$1 [QSA,E=V:$1,T=$1]",
    "RewriteRule !^[a-z&&[\\w-]+\\<(?=b)\\1 - [C,S=2]",
    "RewriteCond %{REQUEST_FILENAME} !-f [OR]",
    "RewriteCond %{REQUEST_URI}::$0 ^(/.+)/(.*)::\\2$ [NC]",
    "RewriteCond %{TIME_HOUR} -lt12",
    "RewriteBase /closed/",
    "RewriteOptions Inherit",
    "Redirect 301 /a /b",
    "RedirectMatch ^/a(.*) http://b/$1",
    "DirectoryIndex closed/secret ../secret .secret open",
    "FallbackResource /closed/secret",
    "ErrorDocument 404 /closed/secret",
    "ErrorDocument 403 /../secret",
    "Header always set X-V %{V}e",
    "Header edit* Content-Type (.*) $1$1",
    "ExpiresActive On\nExpiresDefault \"modification plus 4000 years\"",
    "SetEnvIf Request_URI (.*) V=$1 !W",
    "AddType text/plain .php",
    "SetHandler none",
    "Options None",
    "<Files \"op[e]n*\">\nOrder deny,allow\nDeny from 10.1 ::1/64\n</Files>",
    "<RequireAll>\nRequire all granted\n<Limit POST>\nRequire not ip 10.0.0.0/255.0.0.0\n</Limit>\n</RequireAll>",
    "<IfVersion >= 2.4>\nphp_value a \"b\\\"\"\n</IfVersion>",
    "Require all granted",
];
const SEGMENTS: [&str; 14] = [
    "a",
    "a",
    "open",
    "closed",
    "secret",
    ".secret",
    "..",
    "%2e%2e",
    "%252e%252e",
    "%0d%0a",
    "%3f",
    "",
    "index.php",
    "x.inc",
];

#[test]
fn no_rule_and_no_path_opens_a_closed_folder_or_breaks_a_head() {
    let root = Root::new();
    let public = root.top.join("public");
    fs::create_dir(public.join("closed")).unwrap();
    for name in ["../secret", ".secret", "x.inc", "closed/secret", "closed/index.php", "index.php", "open"] {
        fs::write(public.join(name), name).unwrap();
    }
    fs::write(public.join("closed/.htaccess"), "Require all denied").unwrap();
    let (mut router, mut reached) = (Router::default(), [0; 3]);
    // Compiling patterns is slow, so this takes fewer of the seeds than the other fuzzers do.
    for (seed, mut random) in seeds(15_000).step_by(50) {
        let lines: Vec<_> = (0..random.usize(1..6)).map(|_| random.choice(LINES).unwrap()).collect();
        let mut text = format!("RewriteEngine On\n{}", lines.join("\n")).into_bytes();
        if random.bool() {
            mutate(&mut text, &mut random);
        }
        fs::write(public.join(".htaccess"), &text).unwrap();
        for _ in 0..20 {
            let path: String = (0..random.usize(1..4)).flat_map(|_| ["/", random.choice(SEGMENTS).unwrap()]).collect();
            let route = visit(&mut router, &root.site, "GET", &path);
            match route.target {
                Target::Answer(mut reply, body) => {
                    if let Some(edits) = &route.edits {
                        edits.apply(&mut reply);
                    }
                    let lines = reply.fields().0.split_inclusive(|&byte| byte == b'\n');
                    assert_eq!(
                        reply.fields().iter().filter(|it| fields::is_name(it.0)).count(),
                        lines.count(),
                        "{seed}"
                    );
                    reached[0] += usize::from(reply.fields().get("location").is_some());
                    if let Body::File(file, _) = body {
                        assert_eq!(as_path(&file), public.join("open"), "{seed}: {path}");
                        reached[1] += 1;
                    }
                }
                Target::Script(script) => {
                    assert_eq!(script.name, b"/index.php", "{seed}: {path}");
                    reached[2] += 1;
                }
                Target::Pass => panic!("{seed}: {path} has no answer"),
            }
        }
        router.notices.take();
    }
    assert!(!reached.contains(&0), "{reached:?}");
}
