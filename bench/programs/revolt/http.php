<?php

// On callbacks, which cost Revolt less than a suspension for each read.

declare(strict_types=1);

namespace bench\revolt;

use Revolt\EventLoop;

use function bench\answer_readable;
use function bench\listen;

require __DIR__ . '/autoload.php';

EventLoop::onReadable(listen(), static function (string $_, mixed $server): void {
    $client = stream_socket_accept($server);
    stream_set_blocking($client, enable: false);
    EventLoop::onReadable($client, static function (string $id, mixed $client): void {
        if (!answer_readable($client)) {
            EventLoop::cancel($id);
            fclose($client);
        }
    });
});
EventLoop::run();
