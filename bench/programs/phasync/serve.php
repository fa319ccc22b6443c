<?php

// The application for `phasync serve`, in this one process: `serve.php KIND [PEM_FILE]`.

declare(strict_types=1);

namespace bench\phasync;

use phasync;
use phasync\Http\Handler;
use phasync\Http\Options;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Http\Server;
use phasync\Http\WebSocket;
use phasync\Topic;

use function bench\html;
use function bench\pieces;
use function bench\psr15_application;

require __DIR__ . '/../../../php/autoload.php';
require __DIR__ . '/../payloads.php';

function spin(): never
{
    $rounds = 0;
    while (true) {
        ++$rounds;
    }
}

$subscribed = static function (WebSocket $socket): void {
    $socket->subscribe('all');
    while (($message = $socket->receive()) !== null) {
        $socket->send($message);
    }
};
$listening = static function (WebSocket $socket): void {
    $socket->subscribe('all');
    $socket->listen($socket->send(...));
};
$looping = static function (WebSocket $socket): void {
    foreach (Topic::subscribe('all') as $text) {
        $socket->send($text);
    }
};

$handler = match ($argv[1]) {
    'classic' => Handler::classic(static fn() => require __DIR__ . '/../hello.php'),
    'psr15' => Handler::psr15(psr15_application(), new \Nyholm\Psr7\Factory\Psr17Factory()),
    default => static fn(Request $request): Response => match ($request->path) {
        '/' => new Response("Hello, world!\n", 200, ['Content-Type' => 'text/plain']),
        '/json' => Response::json(json_decode($request->body(), associative: true)),
        '/upload' => new Response((string) filesize($request->files()['file']->path)),
        '/html' => new Response(html((int) $request->query), 200, ['Content-Type' => 'text/html']),
        '/stream' => new Response(pieces($request->query), 200, ['Content-Type' => 'text/html']),
        '/subscribed' => Response::websocket($subscribed),
        '/listening' => Response::websocket($listening),
        '/looping' => Response::websocket($looping),
        '/publish' => new Response((string) Topic::publish('all', $request->query)),
        '/spin' => spin(),
    },
};
$server = new Server(
    $handler,
    new Options(listen: '0', tlsCert: $argv[2] ?? null, headerTimeout: 120, timeout: 120, pingInterval: 120),
);
echo "Listening on {$server->urls[0]}\n";
phasync::run($server->run(...));
