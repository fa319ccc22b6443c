<?php

// The application for `phasync serve`, in this one process: `serve.php http|classic|websocket|http2|tls [PEM_FILE]`.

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

require __DIR__ . '/../../../php/autoload.php';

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
$looping = static function (WebSocket $socket): void {
    foreach (Topic::subscribe('all') as $text) {
        $socket->send($text);
    }
};

$server = new Server(
    $argv[1] === 'classic'
        ? Handler::classic(static fn() => print "Hello, world!\n")
        : static fn(Request $request): Response => match ($request->path) {
            '/' => new Response("Hello, world!\n", 200, ['Content-Type' => 'text/plain']),
            '/subscribed' => Response::websocket($subscribed),
            '/looping' => Response::websocket($looping),
            '/publish' => new Response((string) Topic::publish('all', $request->query)),
            '/spin' => spin(),
        },
    new Options(listen: '0', tlsCert: $argv[2] ?? null, headerTimeout: 120, timeout: 120, pingInterval: 120),
);
echo "Listening on {$server->urls[0]}\n";
phasync::run($server->run(...));
