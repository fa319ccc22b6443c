--TEST--
WebSocket: messages, fragments, pings and close codes
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    return fn (Request $request) => Response::websocket(function (WebSocket $socket) use ($request) {
        if ($request->path === '/push') {
            try {
                $socket->send('hello');
                sleep(100);
            } finally {
                echo "the pusher has ended\n";
            }
        }
        while (($message = $socket->receive()) !== null) {
            match ($message) {
                'close' => $socket->close(4001, 'as asked'),
                'throw' => throw new DomainException('broken'),
                'return' => $request = null,
                'misuse' => array_map(function ($call) use ($socket) {
                    try { $call(); } catch (ValueError $error) { $socket->send($error->getMessage()); }
                }, [fn () => $socket->send("\xff", false), fn () => $socket->close(1005), fn () => $socket->close(1000, str_repeat('a', 124))]),
                default => $socket->send($message, $socket->isBinary()),
            };
            if ($request === null) return;
        }
        usleep(1000);
        echo $request->query ? "closed with {$socket->closeCode()}, send gives " . json_encode($socket->send('a')) . "\n" : '';
    }, $request->header('sec-websocket-protocol') ? ['Sec-WebSocket-Protocol' => 'b'] : []);
    PHP;
$server = new Served($app, '--max-message', '1M');
echo $server->python(<<<'PY'
    async with websockets.connect(url + '/?report', subprotocols=['a', 'b'], max_size=None) as ws:
        print(ws.subprotocol)
        for message in ['', 'héllo', b'bytes', b'\xff\x00', ['frag', 'men', 'ts']]:
            await ws.send(message)
            print(ascii(await ws.recv()))
        await ws.send('a' * 1048576)
        print(len(await ws.recv()))
        await (await ws.ping(b'there?'))
        for n in range(2000):
            await ws.send(str(n))
        print([await ws.recv() for _ in range(2000)] == [str(n) for n in range(2000)])
        await ws.send('misuse')
        for _ in range(3):
            print(await ws.recv())
        await ws.close(4000)
    for message in ['close', 'return', 'a' * 1048577, ['a' * 600000] * 2]:
        async with websockets.connect(url) as ws:
            try:
                await ws.send(message)
                await ws.recv()
            except websockets.ConnectionClosed:
                print(ws.close_code, ascii(ws.close_reason))
    async with websockets.connect(url + '/push') as ws:
        print(await ws.recv())
    PY);
say($server->program->expect('closed with'));
say($server->program->expect('pusher'));

foreach ([
    'unmasked' => "\x81\x01a",
    'not UTF-8' => "\x81\x81\0\0\0\0\xff",
    'huge' => "\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xff\0\0\0\0",
    'reserved bit' => "\xc1\x80\0\0\0\0",
    'unknown opcode' => "\x83\x80\0\0\0\0",
    'a fragment of nothing' => "\x80\x80\0\0\0\0",
    'a ping in fragments' => "\x09\x80\0\0\0\0",
    'a code that may not be sent' => "\x88\x82\0\0\0\0\x03\xed",
    'the handler throws' => "\x81\x85\0\0\0\0throw",
] as $name => $frame) {
    fwrite($socket = open_websocket($server, '/'), $frame);
    say("$name: " . implode(' ', unpack('Cfirst/Clength/ncode', stream_get_contents($socket))));
}
$socket = null;
say($server->program->expect('(DomainException: broken)'));
say($server->curl('/', '-w', '%{http_code} %header{sec-websocket-version}'));
echo preg_replace('/^    .*\n/m', '', $server->stop());

$server = new Served($app, '--ping-interval', '0.2');
say('a peer that has vanished: ' . bin2hex(stream_get_contents(open_websocket($server, '/?report'))));
say($server->program->expect('closed with'));
echo $server->stop();

$pair = key_pair($server->directory, 'a');
$server = new Served($app, '--tls-cert', "$pair.crt", '--tls-key', "$pair.key");
echo $server->python(<<<PY
    async with websockets.connect(url, ssl=ssl.create_default_context(cafile='$pair.crt')) as ws:
        await ws.send('through TLS' * 50000)
        print((await ws.recv())[-11:])
    PY), $server->stop();
?>
--EXPECT--
b
''
'h\xe9llo'
b'bytes'
b'\xff\x00'
'fragments'
1048576
True
A text message must be UTF-8
A close code is 1000 to 1003, 1007 to 1014 or 3000 to 4999, and its reason up to 123 bytes of UTF-8
A close code is 1000 to 1003, 1007 to 1014 or 3000 to 4999, and its reason up to 123 bytes of UTF-8
4001 'as asked'
1000 ''
1009 ''
1009 ''
hello
closed with 4000, send gives false
the pusher has ended
unmasked: 136 2 1002
not UTF-8: 136 2 1007
huge: 136 2 1009
reserved bit: 136 2 1002
unknown opcode: 136 2 1002
a fragment of nothing: 136 2 1002
a ping in fragments: 136 2 1002
a code that may not be sent: 136 2 1002
the handler throws: 136 2 1011
DomainException: broken
Upgrade Required
426 13
a peer that has vanished: 8900
closed with 1006, send gives false
through TLS
