--TEST--
Static files: types, validators and ranges, and nothing that is not public
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$root = ($top = new_directory()) . '/public';
foreach (['../secret', '.env', '.git/config', 'index.php', 'a.PHP', 'b.php.bak', 'c.phtml'] as $name) {
    @mkdir(dirname("$root/$name"), recursive: true);
    file_put_contents(str_replace('public/../', '', "$root/$name"), 'secret');
}
mkdir("$root/docs");
mkdir("$root/.well-known");
foreach (['a b.txt', 'x.jpg', 'app.js', 'docs/index.html', '.well-known/a', 'unknown.type'] as $name) {
    file_put_contents("$root/$name", '0123456789');
}
file_put_contents("$root/long.bin", $long = random_bytes(9_000_001));
file_put_contents("$root/long.css", $style = str_repeat('a { b: c } ', 30_000));
touch("$root/empty");
posix_mkfifo("$root/fifo", 0o644);
foreach (['out' => '../secret', 'up' => '..', 'env' => '.env', 'source.txt' => 'index.php', 'in.txt' => 'a b.txt'] as $link => $target) {
    symlink($target, "$root/$link");
    lchown("$root/$link", $user ??= unprivileged());
}
$server = new Served('return fn (Request $request) => Response::file(__DIR__ . "/absent");', '--static', $root, '--user', $user);

foreach (['/a%20b.txt', '/in.txt', '/x.jpg', '/app.js', '/unknown.type', '/.well-known/a', '/empty', '/docs/', '//docs?q'] as $target) {
    say("$target: " . $server->curl($target, '-w', '|%{http_code} %{content_type}%header{location}'));
}
$replies = array_map($server->get(...), [
    '/../secret', '/docs/../../secret', '/%2e%2e/secret', '/%2e%2e%2fsecret', '/..%5csecret', '/..\\secret', "/$top/secret", '/x.jpg%00', '/out',
    '/up/secret', '/env', '/.env', '/%2eenv', '//.env', '/docs/../.env', '/.git/config', '/.well-known/../.env', '/index.php', '/index.php%20',
    '/index.php/', '/index.php.', '/index%2Ephp', '/a.PHP', '/b.php.bak', '/c.phtml', '/source.txt', '/x.jpg/y.php', '/fifo', '/',
]);
say(json_encode(array_count_values($replies)));

[$tag, $date] = explode('|', $server->curl('/x.jpg', '-I', '-o', '/dev/null', '-w', '%header{etag}|%header{last-modified}'));
foreach ([
    ['If-None-Match: "b", TAG'], ['If-None-Match: "b"', 'If-Modified-Since: DATE'], ['If-Modified-Since: DATE'], ['If-Match: "b"'],
    ['If-Unmodified-Since: Thu, 01 Jan 1998 00:00:00 GMT'], ['Range: bytes=2-4'], ['Range: bytes=-3'], ['Range: bytes=10-'],
    ['Range: bytes=0-1,3-4'], ['Range: bytes=8-', 'If-Range: TAG'], ['Range: bytes=8-', 'If-Range: "b"'],
] as $headers) {
    $options = array_map(fn ($header) => '-H' . strtr($header, ['TAG' => $tag, 'DATE' => $date]), $headers);
    say(rtrim(implode(', ', $headers) . ': ' . $server->curl('/x.jpg', '-w', '|%{http_code} %header{content-range}', ...$options)));
}
foreach (['--http1.1', '--http2-prior-knowledge'] as $protocol) {
    say(json_encode([
        $server->curl('/long.bin', $protocol) === $long,
        $server->curl('/long.bin', $protocol, '-r', '100000-8000000') === substr($long, 100_000, 7_900_001),
        gzdecode($server->curl('/long.css', $protocol, '-H', 'Accept-Encoding: gzip')) === $style,
    ]));
}
// A cache puts the headers of a 304 on its copy.
foreach (['/long.css gzip', '/long.css identity', '/app.js gzip'] as $case) {
    [$target, $coding] = explode(' ', $case);
    $head = fn (string $tag) => explode('|', $server->curl($target, '-I', '-o/dev/null', "-HAccept-Encoding: $coding", "-HIf-None-Match: $tag", '-w', '%{http_code}|%header{etag}|%header{vary}|%header{accept-ranges}'));
    $fresh = $head(($whole = $head('"none"'))[1]);
    say("$case: $whole[0] $fresh[0] " . json_encode([array_slice($whole, 1) === array_slice($fresh, 1), $fresh[2]]));
}

// A file that shrinks on its way is cut.
ftruncate(fopen("$root/long.bin", 'r+'), 200 << 20);
fread($client = $server->ask('/long.bin'), 1);
ftruncate(fopen("$root/long.bin", 'r+'), 10);
say(json_encode([strlen(stream_get_contents($client)) < 200 << 20, feof($client)]));
echo preg_replace('/^\S+ \S+ /m', '', str_replace($root, '', $server->stop()));

unlink("$root/index.php"); // Or it would get these paths.
$server = new Served($root);
say($server->get('/x.jpg') . ', ' . $server->get('/.env') . ', ' . rtrim($server->curl('/x.jpg', '-X', 'DELETE')));
echo $server->stop();
?>
--EXPECT--
/a%20b.txt: 0123456789|200 text/plain; charset=utf-8
/in.txt: 0123456789|200 text/plain; charset=utf-8
/x.jpg: 0123456789|200 image/jpeg
/app.js: 0123456789|200 text/javascript; charset=utf-8
/unknown.type: 0123456789|200 application/octet-stream
/.well-known/a: 0123456789|200 application/octet-stream
/empty: |200 application/octet-stream
/docs/: 0123456789|200 text/html; charset=utf-8
//docs?q: |301 /docs/?q
{"404 Not Found":27,"403 Forbidden":2}
If-None-Match: "b", TAG: |304
If-None-Match: "b", If-Modified-Since: DATE: 0123456789|200
If-Modified-Since: DATE: |304
If-Match: "b": |412
If-Unmodified-Since: Thu, 01 Jan 1998 00:00:00 GMT: |412
Range: bytes=2-4: 234|206 bytes 2-4/10
Range: bytes=-3: 789|206 bytes 7-9/10
Range: bytes=10-: |416 bytes */10
Range: bytes=0-1,3-4: 0123456789|200
Range: bytes=8-, If-Range: TAG: 89|206 bytes 8-9/10
Range: bytes=8-, If-Range: "b": 0123456789|200
[true,true,true]
[true,true,true]
/long.css gzip: 200 304 [true,"Accept-Encoding"]
/long.css identity: 200 304 [true,"Accept-Encoding"]
/app.js gzip: 200 304 [true,""]
[true,true]
The link /out leads out of the document root, and the application could have made it. To serve it, give it to root with `chown -h root`, or use --follow-link out
The link /up leads out of the document root, and the application could have made it. To serve it, give it to root with `chown -h root`, or use --follow-link up
200 0123456789, 404 Not Found, Method Not Allowed
