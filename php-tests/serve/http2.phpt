--TEST--
HTTP/2: streams run at once, and floods of frames are bounded
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served(<<<'PHP'
    $all = phasync::waitGroup();
    $all->add(50);
    return function (Request $request) use ($all) {
        if ($request->path === '/meet') {
            $all->done();
            $all->await();
        } elseif ($request->path === '/wait') {
            try {
                echo $request->query ? "waiting\n" : '';
                sleep(100);
            } finally {
                echo $request->query ? "cancelled\n" : '';
            }
        }
        return match ($request->path) {
            '/long' => new Response(str_repeat('a', 1_000_000)),
            '/cut' => new Response((function () { yield 'a'; throw new RequestException(); })()),
            '/cookies' => new Response('', 200, ['Set-Cookie' => ['a=1', 'b=2'], 'Connection' => 'close', 'Upgrade' => 'a']),
            default => new Response($request->header('host') . ' ' . $request->header('cookie')),
        };
    };
    PHP, '--max-body', '1M', '--send-timeout', '1');
$load = fn (string $path, string ...$options) => say(preg_replace('/.*(\b\d+ succeeded, \d+ failed).*/s', '$1', output_of(['h2load', ...$options, $server->url . $path])));
$curl = fn (string $path, string ...$options) => $server->curl($path, '--http2-prior-knowledge', ...$options);

$load('/meet', '-n50', '-m50');
$load('/', '-n5000', '-c5', '-m100');
$load('/long', '-n40', '-m20', '-w14', '-W15');
say(http2_expect($server->send(http2_start() . http2_get(1, '/', "\x0f\x11\x03a=1\x0f\x11\x03b=2")), 0));
say(preg_replace('/date: .*\n/', '', strtr($curl('/cookies', '-i'), ["\r" => '', " \r" => ''])) . $curl('/long', '-I', '-o', '/dev/null', '-w', '%header{content-length}'));
say($curl('/cut', '-o', '/dev/null'));
file_put_contents("$server->directory/body", str_repeat('a', 2_000_000));
say($curl('/', '--data-binary', "@$server->directory/body", '-o', '/dev/null', '-w', '%{http_code}'));
say($curl('/', '-H', 'A: ' . str_repeat('a', 40_000), '-w', '%{http_code}'));

// A reset cancels its own request and no other.
$client = $server->send(http2_start('/wait?1'));
$server->program->expect('waiting');
fwrite($client, http2_frame(3, 0, 1, pack('N', 8)) . http2_get(3, '/', "\x0f\x11\x04next"));
say($server->program->expect('cancelled') . ', ' . http2_expect($client, 0));
say('a window that never opens: ' . bin2hex(http2_expect($server->send(http2_start('/long')), 3)));

[$worker] = $server->workers();
$before = resident_megabytes($worker);
$stream = -1;
foreach ([
    'resets' => ['', function () use (&$stream) { return http2_get($stream += 2, '/wait') . http2_frame(3, 0, $stream, pack('N', 8)); }],
    'CONTINUATION' => [http2_frame(1, 0, 1, "\x82"), fn () => http2_frame(9, 0, 1, "\x00\x01a\x01b")],
    'empty CONTINUATION' => [http2_frame(1, 0, 1, "\x82"), fn () => http2_frame(9, 0, 1)],
    'PING' => ['', fn () => http2_frame(6, 0, 0, '12345678')],
    'SETTINGS' => ['', fn () => http2_frame(4, 0, 0)],
] as $name => [$start, $frame]) {
    $client = $server->send(http2_start() . $start);
    for ($batch = 0; $batch < 300; $batch++) {
        @fwrite($client, implode('', array_map($frame, range(1, 1000))));
    }
    $away = http2_expect($client, 7);
    say("$name: " . json_encode([$away === null ? feof($client) : true, resident_megabytes($worker) - $before < 10, $server->get('/')]));
}
$client = null;
echo $server->stop();
?>
--EXPECT--
50 succeeded, 0 failed
5000 succeeded, 0 failed
40 succeeded, 0 failed
a a=1; b=2
HTTP/2 200
set-cookie: a=1
set-cookie: b=2
content-length: 0

1000000
(exit code 92)
413
431
cancelled, a next
a window that never opens: 00000002
resets: [true,true,"200 test"]
CONTINUATION: [true,true,"200 test"]
empty CONTINUATION: [true,true,"200 test"]
PING: [true,true,"200 test"]
SETTINGS: [true,true,"200 test"]
