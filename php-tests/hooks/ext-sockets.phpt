--TEST--
The calls of ext-sockets park, with the native results
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function pair(int $type = SOCK_STREAM): array
{
    socket_create_pair(AF_UNIX, $type, 0, $pair);
    return $pair;
}

function listener(int $backlog = 8): array
{
    $socket = socket_create(AF_INET, SOCK_STREAM, 0);
    socket_bind($socket, '127.0.0.1');
    socket_listen($socket, $backlog);
    socket_getsockname($socket, $host, $port);
    return [$socket, $port];
}

$reads = [
    'socket_read' => fn ($socket) => socket_read($socket, 3),
    'socket_read of a line' => fn ($socket) => socket_read($socket, 100, PHP_NORMAL_READ),
    'socket_recv' => fn ($socket) => [socket_recv($socket, $data, 3, 0), $data],
    'MSG_WAITALL' => fn ($socket) => [socket_recv($socket, $data, 7, MSG_WAITALL), $data],
    'MSG_PEEK' => fn ($socket) => [socket_recv($socket, $data, 3, MSG_PEEK), socket_read($socket, 3)],
    'socket_recvfrom' => fn ($socket) => [socket_recvfrom($socket, $data, 3, 0, $from), $data],
    'socket_recvmsg' => function ($socket) {
        $message = ['buffer_size' => 3, 'controllen' => 16];
        return [socket_recvmsg($socket, $message), $message['iov']];
    },
];
foreach ($reads as $name => $read) {
    compare($name, function () use ($read) {
        [$near, $far] = pair();
        meanwhile(function () use ($far) {
            // Leaves an errno behind, which is not the reader's.
            file_exists('/no/such/file');
            socket_write($far, 'one');
            usleep(5000);
            @socket_write($far, "two\n");
        });
        return $read($near);
    });
}

$big = str_repeat('0123456789', 100_000);
$writes = [
    'socket_write' => fn ($socket) => socket_write($socket, $big),
    'socket_send' => fn ($socket) => socket_send($socket, $big, strlen($big), 0),
    'socket_sendmsg' => fn ($socket) => socket_sendmsg($socket, ['iov' => str_split($big, 300_000)]),
];
foreach ($writes as $name => $write) {
    compare($name, function () use ($write, $big) {
        [$near, $far] = pair();
        meanwhile(fn () => socket_recv($far, $data, strlen($big), MSG_WAITALL) && socket_write($far, $data === $big ? 'intact' : 'damaged'));
        return [$write($near), socket_read($near, 10)];
    });
}
compare('socket_sendto', function () {
    [$server, $client] = [socket_create(AF_UNIX, SOCK_DGRAM, 0), socket_create(AF_UNIX, SOCK_DGRAM, 0)];
    socket_bind($server, $path = temporary_path());
    while (@socket_sendto($client, 'x', 1, MSG_DONTWAIT, $path));
    meanwhile(function () use ($server) {
        while (socket_read($server, 1));
    });
    return socket_sendto($client, 'last', 4, 0, $path);
});
compare('socket_accept', function () {
    [$server, $port] = listener();
    meanwhile(fn () => fwrite(fsockopen('127.0.0.1', $port), 'hello'));
    return socket_read(socket_accept($server), 10);
});

$brief = ['sec' => 0, 'usec' => 50_000];
compare('socket_connect with SO_SNDTIMEO', function () use ($brief) {
    [$server, $port] = listener(0);
    $filler = fsockopen('127.0.0.1', $port);
    [$queued, $none] = [[$server], null];
    socket_select($queued, $none, $none, 60);
    socket_set_option($socket = socket_create(AF_INET, SOCK_STREAM, 0), SOL_SOCKET, SO_SNDTIMEO, $brief);
    meanwhile();
    return socket_connect($socket, '127.0.0.1', $port);
});
compare('socket_connect by name, refused', function () {
    meanwhile();
    return socket_connect(socket_create(AF_INET, SOCK_STREAM, 0), 'localhost', listener()[1]);
});
compare('SO_RCVTIMEO', function () use ($brief) {
    [$near, $far] = pair();
    socket_set_option($near, SOL_SOCKET, SO_RCVTIMEO, $brief);
    meanwhile();
    return [socket_read($near, 1), socket_last_error($near) === SOCKET_EAGAIN];
});
compare('a non-blocking socket', function () {
    [$near, $far] = pair();
    socket_set_nonblock($near);
    meanwhile();
    return [socket_read($near, 1), socket_last_error($near) === SOCKET_EAGAIN];
});

[$near, $far] = pair();
disturb('the first reader', fn () => socket_read($near, 10), function () use ($near, $far) {
    show_error(fn () => socket_read($near, 10));
    socket_write($near, 'a writer may');
    socket_write($far, 'mine');
});
disturb('cancelled', fn () => socket_read($near, 10), phasync::cancel(...));
disturb('closed, and its number reused', fn () => socket_read($near, 10), function () use ($near, &$new) {
    socket_close($near);
    $new = pair();
    array_map(fn ($end) => socket_write($end, 'not yours'), $new);
});
[$server] = listener();
disturb('a listener that is closed', fn () => socket_accept($server), fn () => socket_close($server));

$unix = fn () => socket_create(AF_UNIX, SOCK_STREAM, 0);
socket_bind($server = $unix(), $path = temporary_path());
socket_listen($server, 0);
socket_connect($first = $unix(), $path);
$late = $unix();
disturb('closed while the backlog is full', fn () => socket_connect($late, $path), function () use ($late, $unix, $server, &$new) {
    socket_close($late);
    $new = $unix();
    socket_accept($server);
});
echo 'the socket with its number is connected: ', json_encode(@socket_getpeername($new, $peer)), "\n";
?>
--EXPECT--
socket_read parks: "one"
socket_read of a line parks: "onetwo\n"
socket_recv parks: [3,"one"]
MSG_WAITALL parks: [7,"onetwo\n"]
MSG_PEEK parks: [3,"one"]
socket_recvfrom parks: [3,"one"]
socket_recvmsg parks: [3,["one"]]
socket_write parks: [1000000,"intact"]
socket_send parks: [1000000,"intact"]
socket_sendmsg parks: [1000000,"intact"]
socket_sendto parks: 4
socket_accept parks: "hello"
socket_connect with SO_SNDTIMEO parks: false
socket_connect by name, refused parks: false [socket_connect(): unable to connect [111]: Connection refused]
SO_RCVTIMEO parks: [false,true]
a non-blocking socket does not park: [false,true]
LogicException: socket_read(): the socket is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
the first reader: "mine"
cancelled: phasync\CancelledException: The coroutine was cancelled
closed, and its number reused: Error: socket_read(): the stream or socket was closed by another coroutine while this call waited
a listener that is closed: Error: socket_accept(): the stream or socket was closed by another coroutine while this call waited
closed while the backlog is full: Error: socket_connect(): the stream or socket was closed by another coroutine while this call waited
the socket with its number is connected: false
