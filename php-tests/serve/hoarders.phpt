--TEST--
Clients that make the server hold much at little cost to themselves are reset, and the others go on
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    return fn (Request $request) => match ($request->path) {
        '/' => new Response($request->body()),
        '/long' => new Response(str_repeat('a', 60_000)),
        '/socket' => Response::websocket(fn (WebSocket $socket) => $socket->receive()),
        '/deaf' => Response::websocket(fn () => sleep(100)),
    };
    PHP;
$server = new Served($app, '--max-buffered-hard', '8M', '--body-timeout', '0', '--send-timeout', '0', '--ping-interval', '0');
$streams = fn (Closure $each) => implode('', array_map($each, range(1, 199, 2)));
// A header of 4,000 bytes goes into the table of HPACK, and then one byte stands for it.
$indexed = fn (int $stream) => ($stream === 1 ? "\x40\x01x\x7f\xa1\x1e" . str_repeat('a', 4000) : '') . str_repeat("\xbe", 6);

foreach ([
    'replies into a window of 0' => fn () => $server->send(http2_start() . http2_frame(4, 0, 0, "\0\4\0\0\0\0") . $streams(fn ($stream) => http2_get($stream, '/long'))),
    'long heads whose bodies never come' => fn () => $server->send(http2_start() . $streams(fn ($stream) => http2_frame(1, 4, $stream, "\x83\x86\x84\x01\x01a" . $indexed($stream)))),
    'messages that never end' => function () use ($server) {
        @fwrite($socket = open_websocket($server, '/socket'), "\x02\xff" . pack('JN', 2_000_000, 0) . str_repeat('a', 2_000_000));
        return $socket;
    },
    'messages that nobody receives' => function () use ($server) {
        @fwrite($socket = open_websocket($server, '/deaf'), "\x82\xff" . pack('JN', 3_000_000, 0) . str_repeat('a', 3_000_000));
        return $socket;
    },
] as $name => $open) {
    $modest = $server->send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nab");
    $hoarders = array_map($open, range(1, 12));
    $isReset = function ($client) {
        stream_set_blocking($client, false);
        @stream_get_contents($client);
        return feof($client);
    };
    wait_until(fn () => count(array_filter($hoarders, $isReset)) >= 8);
    fwrite($modest, 'cd');
    say("$name: " . reply($modest));
    $hoarders = [];
}
echo $server->stop();
?>
--EXPECT--
replies into a window of 0: 200 abcd
long heads whose bodies never come: 200 abcd
messages that never end: 200 abcd
messages that nobody receives: 200 abcd
