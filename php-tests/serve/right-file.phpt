--TEST--
Which file a path leads to: PATH_INFO, links by their owners, names that look like source, and data that is not sent
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$user = unprivileged();
$says = 'echo $_SERVER["SCRIPT_NAME"], " ", $_SERVER["PATH_INFO"] ?? "-";';
$top = site([
    'public/index.php' => $says, 'public/dav.php' => $says, 'public/prism.php.js' => 'js', 'public/logo.inc.png' => 'png', 'public/a.php.txt' => 'SECRET',
    'public/closed/.htaccess' => 'Require all denied', 'public/closed/a.txt' => 'SECRET', 'secret.txt' => 'SECRET',
    'share/api.php' => 'echo basename(dirname($_SERVER["SCRIPT_FILENAME"])), " ", basename(__DIR__);', 'share/app.js' => 'shared',
    'storage/app/public/a.txt' => 'stored', 'storage/app/public/b.php' => 'echo "SECRET";', 'uploads/a.txt' => 'uploaded', 'uploads/b.php' => 'echo "SECRET";', 'uploads/.c' => 'SECRET',
    'public/a.sqlite' => 'SECRET', 'public/a.db-wal' => 'SECRET', 'public/A.SQL.gz' => 'SECRET', 'public/a.log.1' => 'SECRET', 'public/error_log' => 'SECRET', 'public/rows' => "SQLite format 3\0SECRET",
    'public/sql.js' => 'js', 'public/change.log.html' => 'html', 'public/open.sql' => 'open', 'public/samples/a.db' => 'open', 'public/samples/.htaccess' => 'Require all granted',
    'public/.htaccess' => "Require all granted\n<Files open.sql>\nRequire all granted\n</Files>",
    'public/latin.html' => "<meta charset=iso-8859-1>\xe9", 'public/latin.xml' => "<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", 'public/plain.html' => 'é',
]);
$link = fn (string $name, string $target, bool $isOwn = true) => symlink($target, "$top/$name") && $isOwn && lchown("$top/$name", $user);
$link('public/storage', "$top/storage/app/public");
$link('public/uploads', '../uploads');
$link('public/out.txt', '../secret.txt');
$link('public/alias.txt', 'closed/a.txt');
$link('public/loop', 'loop');
$link('uploads/out.txt', '../secret.txt');
$show = function (Served $server, string ...$targets) use ($top) {
    foreach ($targets as $target) {
        say("$target: " . $server->get($target));
    }
    echo preg_replace(['/^\S+ \S+ /m', '/, since.*|, and the.*/'], '', str_replace($top, '', $server->stop()));
};

$server = new Served("$top/public", '--user', $user);
foreach (['/latin.html', '/latin.xml', '/plain.html'] as $target) {
    say($server->curl($target, '-o/dev/null', '-w', '%{content_type}'));
}
$show(
    $server,
    '/dav.php/.git/a%5Cb/..c', '/x/../dav.php//a/./b/', '/dav.php/../../x', '/dav.php/a%00', '/wiki/.NET', '/absent.php', '/absent.php/a', '/prism.php.js', '/logo.inc.png', '/a.php.txt',
    '/storage/a.txt', '/storage/b.php', '/uploads/a.txt', '/out.txt', '/alias.txt', '/loop',
    '/a.sqlite', '/a.db-wal', '/A.SQL.gz', '/a.log.1', '/error_log', '/rows', '/sql.js', '/change.log.html', '/open.sql', '/samples/a.db',
);
say('--follow-link');
$show(new Served("$top/public", '--user', $user, '--follow-link', 'uploads'), '/uploads/a.txt', '/uploads/b.php', '/uploads/.c', '/uploads/out.txt', '/uploads/%2e%2e/secret.txt');
$show(new Served('return fn () => new Response("handler");', '--static', "$top/public/", '--user', $user, '--follow-link', "$top/public/uploads/"), '/uploads/a.txt', '/uploads/b.php', '/closed/a.txt', '/closed/absent');

// Only root can make a link that is not its maker's.
$link('public/api.php', '../share/api.php', false);
$link('public/app.js', '../share/app.js', false);
$link('public/through.txt', '../uploads/out.txt', false);
$server = new Served("$top/public", '--user', $user);
$replies = array_map($server->get(...), ['/api.php', '/app.js', '/through.txt']);
say(json_encode($replies === (posix_geteuid() === 0 ? ['200 public share', '200 shared', '403 Forbidden'] : array_fill(0, 3, '403 Forbidden')) ?: $replies));
$server->stop();
?>
--EXPECT--
text/html
text/xml
text/html; charset=utf-8
/dav.php/.git/a%5Cb/..c: 200 /dav.php /.git/a\b/..c
/x/../dav.php//a/./b/: 200 /dav.php /a/b/
/dav.php/../../x: 400 Bad Request
/dav.php/a%00: 400 Bad Request
/wiki/.NET: 200 /index.php -
/absent.php: 404 Not Found
/absent.php/a: 404 Not Found
/prism.php.js: 200 js
/logo.inc.png: 200 png
/a.php.txt: 200 /index.php -
/storage/a.txt: 200 stored
/storage/b.php: 403 Forbidden
/uploads/a.txt: 403 Forbidden
/out.txt: 403 Forbidden
/alias.txt: 403 Forbidden
/loop: 200 /index.php -
/a.sqlite: 403 Forbidden
/a.db-wal: 403 Forbidden
/A.SQL.gz: 403 Forbidden
/a.log.1: 403 Forbidden
/error_log: 403 Forbidden
/rows: 403 Forbidden
/sql.js: 200 js
/change.log.html: 200 html
/open.sql: 200 open
/samples/a.db: 200 open
/storage/app/public/b.php is not run
The link /public/uploads leads out of the document root
The link /public/out.txt leads out of the document root
/public/a.sqlite is not sent
/public/a.db-wal is not sent
/public/A.SQL.gz is not sent
/public/a.log.1 is not sent
/public/error_log is not sent
/public/rows is not sent
--follow-link
/uploads/a.txt: 200 uploaded
/uploads/b.php: 403 Forbidden
/uploads/.c: 200 /index.php -
/uploads/out.txt: 403 Forbidden
/uploads/%2e%2e/secret.txt: 200 /index.php -
/uploads/b.php is not run
The link /uploads/out.txt leads out of the document root
/uploads/a.txt: 200 uploaded
/uploads/b.php: 200 handler
/closed/a.txt: 403 Forbidden
/closed/absent: 200 handler
true
