--TEST--
Bodies stream both ways at the pace of the slower end, and text is compressed
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served(<<<'PHP'
    $made = 0;
    return function (Request $request) use (&$made) {
        $text = str_repeat('compress me ', (int) $request->query);
        return match ($request->path) {
            '/download' => new Response((function () use (&$made) {
                for ($made = 0; $made < 500; $made++) yield str_repeat('a', 1_000_000);
            })(), 200, ['Content-Length' => 500_000_000]),
            '/made' => new Response("$made"),
            '/upload' => (function () use ($request) {
                foreach (Topic::subscribe('go') as $_) break;
                $size = 0;
                foreach ($request->stream() as $piece) $size += strlen($piece);
                return new Response("$size");
            })(),
            '/go' => new Response((string) Topic::publish('go', '')),
            '/echo' => new Response($request->stream()),
            '/text' => new Response($text, 200, ['ETag' => '"a"']),
            '/pieces' => new Response([$text, $text]),
            '/image' => new Response($text, 200, ['Content-Type' => 'image/png']),
        };
    };
    PHP, '--max-body', '1G', '--body-buffer', '0', '--max-buffered', '1M');
[$worker] = $server->workers();
$before = resident_megabytes($worker);

$reader = $server->ask('/download');
stream_get_line($reader, 4096, "\r\n\r\n");
usleep(200_000);
say('waits for its reader: ' . json_encode([(int) substr($server->get('/made'), 4) < 40, resident_megabytes($worker) - $before < 8]));
stream_set_read_buffer($reader, 0);
for ($size = 0; $size < 500_000_000 && !feof($reader); $size += strlen(fread($reader, 1 << 20)));
say("$size, then " . reply(ask($reader, '/made')));

$writer = $server->send("POST /upload HTTP/1.1\r\nHost: a\r\nContent-Length: 100000000\r\n\r\n");
stream_set_timeout($writer, 0, 200_000);
for ($piece = str_repeat('a', 100_000), $sent = 0; $sent < 100_000_000 && ($count = (int) @fwrite($writer, $piece)) > 0; $sent += $count);
say('waits for its handler: ' . json_encode([$sent < 40_000_000, resident_megabytes($worker) - $before < 8]));
$server->get('/go');
stream_set_timeout($writer, 30);
for (; $sent < 100_000_000; $sent += fwrite($writer, $piece, 100_000_000 - $sent));
say(reply($writer));

// Each piece comes back before the next is sent, also through gzip.
$both = $server->send("POST /echo HTTP/1.1\r\nHost: a\r\nAccept-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n");
stream_get_line($both, 4096, "\r\n\r\n");
$inflate = inflate_init(ZLIB_ENCODING_GZIP);
foreach (['one', 'two'] as $word) {
    fwrite($both, "3\r\n$word\r\n");
    say(inflate_add($inflate, substr(stream_get_contents($both, hexdec(trim(fgets($both))) + 2), 0, -2)));
}
fclose($both);

foreach ([['/text?10', 'gzip'], ['/text?1000', 'br, GZip;q=0.5'], ['/text?1000', 'gzip;q=0, *'], ['/text?300000', '*'], ['/text?300000', ''], ['/pieces?1000', 'gzip'], ['/image?1000', 'gzip']] as [$target, $accepted]) {
    $about = $server->curl($target, '--compressed', '-H', "Accept-Encoding: $accepted", '-o', "$server->directory/out", '-w', '%header{content-encoding}|%header{vary}|%header{etag}');
    say("$target $accepted: $about|" . substr_count(file_get_contents("$server->directory/out"), 'compress me '));
}
echo $server->stop();
?>
--EXPECT--
waits for its reader: [true,true]
500000000, then 200 500
waits for its handler: [true,true]
200 100000000
one
two
/text?10 gzip: ||"a"|10
/text?1000 br, GZip;q=0.5: gzip|Accept-Encoding|W/"a"|1000
/text?1000 gzip;q=0, *: |Accept-Encoding|"a"|1000
/text?300000 *: gzip|Accept-Encoding|W/"a"|300000
/text?300000 : |Accept-Encoding|"a"|300000
/pieces?1000 gzip: gzip|Accept-Encoding||2000
/image?1000 gzip: |||1000
