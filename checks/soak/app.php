<?php

// The application of the soak: the routes of examples/hello.php, one for each other kind of reply, and Laravel.

declare(strict_types=1);

use phasync\Http\Handler;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Http\WebSocket;
use phasync\Topic;

$hello = require __DIR__ . '/../../examples/hello.php';
$laravel = Handler::directory(__DIR__ . '/../../php-tests/apps/laravel/public');

$relay = static function (WebSocket $socket): void {
    $socket->subscribe('all');
    while (($text = $socket->receive()) !== null) {
        Topic::publish('all', $text);
    }
};

return static fn(Request $request): ?Response => match ($request->path) {
    '/throw' => throw new DomainException('on purpose'),
    '/file' => Response::file(__DIR__ . '/../../LICENSE'),
    '/upload' => new Response(md5_file($request->files()['f']->path)),
    '/socket' => Response::websocket($relay),
    '/events' => Response::events(Topic::subscribe('all')),
    '/page', '/notes' => $laravel($request),
    default => $hello($request),
};
