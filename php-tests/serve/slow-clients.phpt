--TEST--
Slow clients hold no Fiber, delay nobody, and each has a timeout
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    return fn (Request $request) => match ($request->path) {
        '/' => new Response((string) array_sum(phasync::stats()['coroutines'])),
        '/long' => new Response(str_repeat('a', 20 << 20)),
        '/endless' => new Response((function () {
            try {
                while (true) yield str_repeat('a', 100_000);
            } finally {
                echo "the writer has ended\n";
            }
        })()),
        '/body' => new Response($request->body()),
    };
    PHP;
$starts = ['', 'GET / HT', "POST /body HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\nab", "POST /body HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1"];

$server = new Served($app, '--header-timeout', '100');
[$worker] = $server->workers();
[$alone, $files] = [$server->get('/'), open_files($worker)];
$crowd = array_map(fn (int $n) => $server->send($starts[$n % 4]), range(1, 10_000));
wait_until(fn () => open_files($worker) >= $files + 9990);
fread($crowd[] = $server->ask('/long'), 1);
say(json_encode([$server->get('/') === $alone]));
$crowd = [];
echo $server->stop();

$server = new Served($app, '--header-timeout', '0.3', '--body-timeout', '300ms', '--send-timeout', '0.3', '--idle-timeout', '0.3');
$clients = array_map($server->send(...), [...$starts, "POST /body HTTP/1.1\r\nHost: a\r\nContent-Length: 900000\r\n\r\n" . str_repeat('a', 100_000)]);
[$idle, $deaf, $deafToo] = [$server->ask('/body'), $server->ask('/endless'), $server->ask('/long')];
for ($dripping = $server->send("GET / HTTP/1.1\r\nA: "); !has_reply($dripping); usleep(20_000)) {
    fwrite($dripping, 'a');
}
array_map(fn ($client) => say(reply($client)), [...$clients, $dripping]);
say(reply($idle) . ', ' . reply($idle));
say($server->program->expect('writer'));
echo $server->stop();

$pair = key_pair(new_directory(), 'a');
$server = new Served($app, '--header-timeout', '0.2', '--tls-cert', "$pair.crt", '--tls-key', "$pair.key");
stream_get_contents($stalled = $server->send("\x16\x03\x01\x02\x00\x01"));
say('a handshake that stalls: ' . (feof($stalled) ? 'closed' : 'open'));
echo $server->stop();
?>
--EXPECT--
[true]
closed
408 Request Timeout (last)
408 Request Timeout (last)
408 Request Timeout (last)
408 Request Timeout (last)
408 Request Timeout (last)
200 , closed
the writer has ended
a handshake that stalls: closed
