--TEST--
Connecting and accepting park, over TCP, UDP and Unix sockets
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$greet = fn ($server) => fn () => fwrite(stream_socket_accept($server), "hello\n");

compare('stream_socket_client', function () use ($greet) {
    [$server, $address] = listen();
    meanwhile($greet($server));
    return fgets(stream_socket_client("tcp://$address"));
});
compare('fsockopen by name', function () use ($greet) {
    [$server, $address] = listen();
    meanwhile($greet($server));
    return fgets(fsockopen('localhost', explode(':', $address)[1]));
});
compare('Unix', function () use ($greet) {
    $server = stream_socket_server($address = 'unix://' . temporary_path());
    meanwhile($greet($server));
    return fgets(stream_socket_client($address));
});
compare('UDP', function () {
    $server = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
    $client = stream_socket_client('udp://' . stream_socket_get_name($server, false));
    meanwhile(fn () => fwrite($client, 'datagram'));
    return [stream_socket_recvfrom($server, 100, 0, $from), $from];
});
compare('stream_socket_accept', function () {
    [$server, $address] = listen();
    meanwhile(fn () => stream_socket_client("tcp://$address"));
    return [stream_get_meta_data(stream_socket_accept($server, 60, $peer))['blocked'], $peer];
});
compare('an accept that times out', function () {
    [$server] = listen();
    meanwhile();
    return stream_socket_accept($server, 0.02);
});
compare('a connect that times out', function () {
    // The kernel drops what comes to a full backlog.
    $server = stream_socket_server('tcp://127.0.0.1:0', context: stream_context_create(['socket' => ['backlog' => 0]]));
    $address = stream_socket_get_name($server, false);
    $filler = stream_socket_client("tcp://$address");
    [$queued, $none] = [[$server], null];
    stream_select($queued, $none, $none, 60);
    meanwhile();
    return [stream_socket_client("tcp://$address", $code, $reason, 0.05), $code, $reason];
});

$refused = fn () => [stream_socket_client('tcp://' . listen()[1], $code, $reason), $code, $reason];
echo 'refused: ', outcome($refused), "\n";
var_dump(outcome($refused) === phasync::run(fn () => outcome($refused)));

echo "two acceptors take one connection each\n";
foreach ([true, false] as $blocking) {
    phasync::run(function () use ($blocking) {
        [$server, $address] = listen();
        stream_set_blocking($server, $blocking);
        $accept = fn () => fgets(stream_socket_accept($server));
        $acceptors = [phasync::go($accept), phasync::go($accept)];
        foreach (['a', 'b'] as $text) {
            fwrite(stream_socket_client("tcp://$address"), $text);
            phasync::sleep(0.01);
        }
        $texts = array_map(phasync::await(...), $acceptors);
        sort($texts);
        echo implode(' ', $texts), "\n";
    });
}
?>
--EXPECT--
stream_socket_client parks: "hello\n"
fsockopen by name parks: "hello\n"
Unix parks: "hello\n"
UDP parks: ["datagram","127.0.0.1:N"]
stream_socket_accept parks: [true,"127.0.0.1:N"]
an accept that times out parks: false [stream_socket_accept(): Accept failed: Connection timed out]
a connect that times out parks: [false,110,"Connection timed out"] [stream_socket_client(): Unable to connect to tcp://127.0.0.1:N (Connection timed out)]
refused: [false,111,"Connection refused"] [stream_socket_client(): Unable to connect to tcp://127.0.0.1:N (Connection refused)]
bool(true)
two acceptors take one connection each
a b
a b
