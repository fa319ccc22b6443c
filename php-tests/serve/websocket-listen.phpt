--TEST--
A WebSocket that listens has no Fiber between its messages, gets them in order, and hears of its close once
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    $fibers = new WeakMap();
    $open = function (WebSocket $socket, string $name) use ($fibers) {
        $fibers[Fiber::getCurrent()] = true;
        $socket->subscribe('all');
        if ($name === 'ticker') {
            phasync::go(function () { try { sleep(100); } finally { echo "the ticker has ended\n"; } });
        }
        if ($name === 'receiver') {
            $socket->receive();
            try { sleep(100); } finally { echo "the receiver has ended\n"; }
        }
        $socket->listen(
            fn (string $text) => match ($text) {
                'throw' => throw new DomainException('broken'),
                'close' => $socket->close(4001),
                'publish' => Topic::publish('all', 'to all'),
                'note' => $fibers[Fiber::getCurrent()] = true,
                default => [str_ends_with($text, '7') && usleep(100), $socket->send($text, $socket->isBinary())],
            },
            fn (int $code) => print $name === '' ? '' : "$name closed with $code\n",
        );
    };
    $websocket = fn (string $name) => Response::websocket(fn (WebSocket $socket) => $open($socket, $name));
    $page = Handler::classic(fn () => $websocket('page')->send());
    return getenv('PAGE') ? $page : fn (Request $request) => $request->path === '/fibers'
        ? new Response((string) count(array_filter(iterator_to_array((function () use ($fibers) {
            foreach ($fibers as $fiber => $_) yield !$fiber->isTerminated();
        })()))))
        : $websocket($request->query);
    PHP;
$talk = <<<'PY'
    async with websockets.connect(url + '/?talker') as ws:
        messages = [b'\xff', b'bytes'] + [str(n) for n in range(1000)]
        for message in messages:
            await ws.send(message)
        print([await ws.recv() for _ in messages] == messages)
        await ws.close(4000)
    PY;
$frame = fn (string $text) => "\x81" . chr(0x80 | strlen($text)) . "\0\0\0\0$text";
$closeCode = fn ($socket) => unpack('n', substr(stream_get_contents($socket), -2))[1];

$server = new Served($app, '--max-concurrency', '4');
echo $server->python($talk);
say($server->program->expect('talker closed.*'));

$crowd = array_map(fn () => open_websocket($server, '/'), range(1, 50));
foreach ($crowd as $socket) {
    fwrite($socket, $frame('note') . $frame('a'));
    stream_get_contents($socket, 3);
}
// The last listener may still be returning.
wait_until(fn () => $server->get('/fibers') === '200 0');
say('Fibers: ' . $server->get('/fibers'));
fwrite($crowd[0], $frame('publish'));
say(json_encode(array_count_values(array_map(fn ($socket) => substr(stream_get_contents($socket, 8), 2), $crowd))));
$crowd = $socket = null;

foreach (['close', 'throw'] as $text) {
    fwrite($socket = open_websocket($server, "/?$text"), $frame($text));
    say($closeCode($socket) . ', ' . $server->program->expect("$text closed.*"));
}

// A coroutine beside the listener, or a handler that has called receive(), has a second to finish.
fwrite($socket = open_websocket($server, '/?ticker'), $frame('beside'));
say(substr(stream_get_contents($socket, 8), 2));
fclose($socket);
say($server->program->expect('ticker closed.*') . ', ' . $server->program->expect('the ticker.*'));
fclose(open_websocket($server, '/?receiver'));
say($server->program->expect('the receiver.*'));

$socket = open_websocket($server, '/?last');
echo $server->stop(), $closeCode($socket), "\n";

putenv('PAGE=1');
$server = new Served($app);
echo $server->python($talk), $server->stop();
?>
--EXPECT--
True
talker closed with 4000
Fibers: 200 0
{"to all":50}
4001, close closed with 4001
1011, throw closed with 1011
beside
ticker closed with 1006, the ticker has ended
the receiver has ended
last closed with 1001
1001
True
