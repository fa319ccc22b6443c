<?php

// The keep-alive responder. Like its peers in the other folders, it replies to each read that ends a request.

declare(strict_types=1);

namespace bench\blocking;

use function bench\listen;

use const bench\REPLY;

require __DIR__ . '/runtime.php';

/** @param resource $client */
function serve(mixed $client): void
{
    while (($data = @\fread($client, 8192)) !== false && $data !== '') {
        if (\str_ends_with($data, "\r\n\r\n")) {
            @\fwrite($client, REPLY);
        }
    }
    fclose($client);
}

run(static function (): void {
    $server = listen();
    while (($client = stream_socket_accept($server, timeout: 3600)) !== false) {
        spawn(static fn() => serve($client));
    }
});
