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

// The two allocators keep pages that they have once needed. This is what they have handed out.
// @mago-expect lint:no-ffi
$libc = FFI::cdef('struct usage { size_t field[10]; }; struct usage mallinfo2(void);');
$inUse = static function () use ($libc): int {
    gc_collect_cycles();
    $usage = $libc->mallinfo2();
    [$mapped, $allocated] = [$usage->field[4], $usage->field[7]];
    return (memory_get_usage() + $mapped + $allocated) >> 10;
};

return static fn(Request $request): ?Response => match ($request->path) {
    '/memory' => Response::json([getmypid() => $inUse()]),
    '/throw' => throw new DomainException('on purpose'),
    '/file' => Response::file(__DIR__ . '/../../LICENSE'),
    '/upload' => new Response(md5_file($request->files()['f']->path)),
    '/socket' => Response::websocket($relay),
    '/events' => Response::events(Topic::subscribe('all')),
    '/page', '/notes' => $laravel($request),
    default => $hello($request),
};
