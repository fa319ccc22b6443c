<?php

// A Fiber for each connection, on stream_select().

declare(strict_types=1);

namespace bench\fibers;

use Fiber;

use function bench\answer_readable;
use function bench\listen;

require __DIR__ . '/../support.php';

/** @param resource $client */
function serve(mixed $client): void
{
    stream_set_blocking($client, enable: false);
    do {
        Fiber::suspend();
    } while (answer_readable($client));
    fclose($client);
}

$server = listen();
$streams = [(int) $server => $server];
$fibers = [];
$none = null;
while (true) {
    $readable = $streams;
    stream_select($readable, $none, $none, null);
    foreach ($readable as $id => $stream) {
        if ($stream === $server) {
            $client = stream_socket_accept($server);
            $streams[(int) $client] = $client;
            $fibers[(int) $client] = new Fiber(serve(...));
            $fibers[(int) $client]->start($client);
            continue;
        }
        $fibers[$id]->resume();
        if ($fibers[$id]->isTerminated()) {
            unset($fibers[$id], $streams[$id]);
        }
    }
}
