--TEST--
An event wakes one of the many calls that wait on a descriptor, and none is lost
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';
require __DIR__ . '/../support/SmallLoop.php';

function select_on(mixed $stream): int
{
    [$read, $none] = [[$stream], null];
    return is_resource($stream) ? stream_select($read, $none, $none, null) : socket_select($read, $none, $none, null);
}

$ways = [
    'stream_socket_accept' => fn ($server) => stream_socket_accept($server, 60),
    'socket_accept' => fn ($server, $socket) => socket_accept($socket),
    'stream_select' => fn ($server) => select_on($server) && stream_socket_accept($server, 60),
    'socket_select' => fn ($server, $socket) => select_on($socket) && socket_accept($socket),
];
foreach ($ways as $name => $accept) {
    $loop = new SmallLoop();
    $loop->manage(function () use ($loop, $name, $accept) {
        [$server, $address] = listen();
        [$socket, $served] = [socket_import_stream($server), []];
        $fibers = [];
        foreach (range(0, 199) as $number) {
            $fibers[] = $loop->go(function () use ($accept, $server, $socket, $number, &$served) {
                try {
                    $accept($server, $socket);
                    $served[] = $number;
                } catch (DomainException) {
                }
            });
        }
        foreach ([0, 2, 3, 150] as $cancelled) {
            $fibers[$cancelled]->throw(new DomainException());
        }
        $waits = $loop->slots;
        for ($clients = []; count($clients) < 4; $loop->poller->poll(60)) {
            $clients[] = stream_socket_client("tcp://$address");
        }
        echo "$name: ", implode(' ', $served), ', with ', $loop->slots - $waits, ' woken for nothing';
        // All at once: each poll wakes the next.
        for ($left = count($loop->parked); $left > 0; $left--) {
            $clients[] = stream_socket_client("tcp://$address");
        }
        $loop->run();
        echo ', then ', count($served), " in all\n";
    });
}

$loop = new SmallLoop();
$loop->manage(function () use ($loop) {
    [[$near, $far], $woken] = [socket_pair(), 0];
    for ($count = 0; $count < 100; $count++) {
        $loop->go(function () use ($near, &$woken) { $woken += select_on($near); });
    }
    fwrite($far, 'x');
    $loop->run();
    echo "data that nobody reads wakes $woken\n";

    // Whichever of them drives the multi handle takes the event from the others.
    [[$server, $address], $multi] = [listen(), curl_multi_init()];
    curl_setopt_array($handle = curl_init("http://$address/"), [CURLOPT_PROXY => '', CURLOPT_RETURNTRANSFER => true]);
    curl_multi_add_handle($multi, $handle);
    while (curl_multi_exec($multi, $running) === CURLM_OK && curl_getinfo($handle, CURLINFO_REQUEST_SIZE) === 0) {
        curl_multi_select($multi, 0.01);
    }
    for ($count = 0; $count < 3; $count++) {
        $loop->go(fn () => [curl_multi_select($multi, 60), curl_multi_exec($multi, $running)]);
    }
    answer_http(stream_socket_accept($server), fn () => 'reply');
    $loop->poller->poll(60);
    echo 'left waiting on a multi handle: ', count($loop->parked), "\n";
});
?>
--EXPECT--
stream_socket_accept: 1 4 5 6, with 0 woken for nothing, then 196 in all
socket_accept: 1 4 5 6, with 0 woken for nothing, then 196 in all
stream_select: 1 4 5 6, with 0 woken for nothing, then 196 in all
socket_select: 1 4 5 6, with 0 woken for nothing, then 196 in all
data that nobody reads wakes 100
left waiting on a multi handle: 0
