--TEST--
A WebSocket whose time slice ends as it begins to wait still gets its message
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

// The slice runs out in a call of C code, so the next loop is that of receive().
$server = Served::with(['phasync.preempt_interval=0.002'], <<<'PHP'
    return fn () => Response::websocket(function (WebSocket $socket) {
        levenshtein(str_repeat('a', 4000), str_repeat('b', 4000));
        $socket->send($socket->receive());
    });
    PHP);
foreach (['one', 'two', 'six'] as $text) {
    fwrite($socket = open_websocket($server, '/'), "\x81\x83\0\0\0\0$text");
    say(substr(stream_get_contents($socket, 5), 2));
    fclose($socket);
}
echo $server->stop();
?>
--EXPECT--
one
two
six
