--TEST--
A WebSocket's own messages and its close come after what was published to it before
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served(<<<'PHP'
    return fn () => Response::websocket(function (WebSocket $socket) {
        $socket->subscribe('all');
        $socket->send('in');
        while (($word = $socket->receive()) === 'go') {
            Topic::publish('all', 'first');
            $socket->send('own');
            Topic::publish('all', 'second');
            Topic::publish('all', 'last');
            $socket->close(4000);
        }
    });
    PHP);
echo $server->python(<<<'PY'
    clients = [await websockets.connect(url) for _ in range(3)]
    for ws in clients:
        await ws.recv()
    await clients[1].send('go')
    print([await clients[1].recv() for _ in range(4)])
    await clients[1].wait_closed()
    print(clients[1].close_code)
    for ws in clients[0], clients[2]:
        await ws.send('leave')
        print([message async for message in ws])
    PY);
echo $server->stop();
?>
--EXPECT--
['first', 'own', 'second', 'last']
4000
['first', 'second', 'last']
['first', 'second', 'last']
