--TEST--
Forms and uploads, and no temporary file is left
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

putenv('TMPDIR=' . ($temporary = new_directory()));
$server = new Served(<<<'PHP'
    return function (Request $request) {
        $files = $request->files();
        array_walk_recursive($files, function (&$file) use ($request) {
            $about = [$file->name, $file->type, $file->size, md5_file($file->path)];
            $request->path === '/keep' && $file->moveTo(__DIR__ . '/kept');
            $file = implode(' ', $about);
        });
        $GLOBALS['kept'][] = $request;
        return Response::json([$request->form(), $files]);
    };
    PHP);
$left = fn () => glob("$temporary/phasync-upload-*");
file_put_contents($file = "$server->directory/data", str_repeat("\r\n--", 500_000));
$show = fn (string $text) => say(str_replace(md5_file($file), 'MD5', $text));

$show($server->curl('/', '-d', 'a=1&b[]=2&b[]=%C3%A9+x'));
$show($server->curl('/', '-H', 'Content-Type: application/json', '-d', 'a=1'));
$show($server->curl('/', '-F', 'a[b]=1', '-F', "f=@$file;type=a/b;filename=../../x.php", '-F', "g[]=@$file", '-F', "g[]=@$file;filename=C:\\y", '-F', "none=@/dev/null;filename="));
$show($server->curl('/keep', '--http2-prior-knowledge', '-F', "f=@$file"));
$show(md5_file("$server->directory/kept"));

$status = fn (string ...$options) => say($server->curl('/', '-w', '%{http_code}', ...$options));
$status('-H', 'Content-Type: multipart/form-data', '-d', 'a');
$status('-H', 'Content-Type: multipart/form-data; boundary=b', '--data-binary', "--b\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\nabc");
$status('-d', str_repeat('a[]=1&', 1001));
$status(...array_merge(...array_fill(0, 21, ['-F', 'f[]=@' . __FILE__])));
wait_until(fn () => $left() === []);

$client = $server->send("POST / HTTP/1.1\r\nHost: a\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: 900000\r\n\r\n"
    . "--b\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\n" . str_repeat('a', 200_000));
wait_until(fn () => $left() !== []);
fclose($client);
wait_until(fn () => $left() === []);
echo $server->stop();
?>
--EXPECT--
[{"a":"1","b":["2","é x"]},[]]
[[],[]]
[{"a":{"b":"1"}},{"f":"x.php a/b 2000000 MD5","g":["data application/octet-stream 2000000 MD5","y application/octet-stream 2000000 MD5"]}]
[[],{"f":"data application/octet-stream 2000000 MD5"}]
MD5
Bad Request
400
Bad Request
400
Payload Too Large
413
Payload Too Large
413
