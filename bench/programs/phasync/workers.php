<?php

// A responder that does the same arithmetic, some milliseconds of it, for each request. Takes the number of workers.
// A connection carries one request: which worker gets a burst of lasting ones is up to the kernel's scheduler.

declare(strict_types=1);

namespace bench\ours;

use phasync;
use phasync\Workers;

use function bench\expect;
use function bench\listen;

use const bench\REPLY;

require __DIR__ . '/../support.php';

/** @param resource $client */
function serve(mixed $client): void
{
    if (str_ends_with((string) @fread($client, 8192), "\r\n\r\n")) {
        for ($i = 0, $sum = 0; $i < 400_000; ++$i) {
            $sum += ($i * 3) & 7;
        }
        expect(1_400_000, $sum, 'Sum');
        @fwrite($client, str_replace('OK', "OK\r\nConnection: close", REPLY));
    }
    fclose($client);
}

$server = listen();
stream_set_blocking($server, enable: false);
Workers::run((int) $argv[1], static function () use ($server): void {
    while (true) {
        $client = @stream_socket_accept(phasync::readable($server), timeout: 0);
        if ($client !== false) {
            phasync::go(static fn() => phasync::scope(static fn() => serve($client)));
        }
    }
});
