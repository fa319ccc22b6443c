--TEST--
A reset, a half-close and a failed connect wake the waiters, and the next call reports them
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    [$listener, $address] = listen();
    $client = stream_socket_client("tcp://$address");
    $server = stream_socket_accept($listener);
    $reader = phasync::go(fn() => phasync::readable($client));
    stream_socket_shutdown($server, STREAM_SHUT_WR);
    var_dump(fread(phasync::await($reader), 1), feof($client), fwrite(phasync::writable($client), 'x'));

    // Closing with unread data resets the connection.
    $client = stream_socket_client("tcp://$address");
    $server = stream_socket_accept($listener);
    fill_socket($client);
    $reader = phasync::go(fn() => phasync::readable($client));
    $writer = phasync::go(fn() => phasync::writable($client));
    fclose($server);
    phasync::await($reader);
    phasync::await($writer);
    var_dump(@fwrite($client, 'x'), feof($client));

    // Bound but not listening: the port refuses, and nobody else can take it.
    $bound = stream_socket_server('tcp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
    $flags = STREAM_CLIENT_CONNECT | STREAM_CLIENT_ASYNC_CONNECT;
    $client = stream_socket_client('tcp://' . stream_socket_get_name($bound, false), flags: $flags);
    $reader = phasync::go(fn() => phasync::readable($client));
    phasync::writable($client);
    phasync::await($reader);
    var_dump(@fwrite($client, 'x'));
    echo error_get_last()['message'], "\n";
}, timeout: 20);
show_leftovers();
?>
--EXPECTF--
string(0) ""
bool(true)
int(1)
bool(false)
bool(true)
bool(false)
fwrite(): %sConnection refused
loop empty
