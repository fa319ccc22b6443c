<?php

// The soak's handler: the routes of examples/hello.php, and one for each other kind of reply.

declare(strict_types=1);

use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Http\WebSocket;
use phasync\Topic;

$hello = require __DIR__ . '/../../examples/hello.php';

$relay = static function (WebSocket $socket): void {
    $socket->subscribe('all');
    while (($text = $socket->receive()) !== null) {
        Topic::publish('all', $text);
    }
};

return static fn(Request $request): ?Response => match ($request->path) {
    '/memory.php' => new Response(require __DIR__ . '/memory.php'),
    '/throw' => throw new DomainException('on purpose'),
    '/file' => Response::file(__DIR__ . '/../../LICENSE'),
    '/upload' => new Response(md5_file($request->files()['f']->path)),
    '/socket' => Response::websocket($relay),
    '/events' => Response::events(Topic::subscribe('all')),
    default => $hello($request),
};
