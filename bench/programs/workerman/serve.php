<?php

// The handler of `serve` on Workerman, in this one process and on its loop for stream_select().

declare(strict_types=1);

namespace bench\workerman;

use Workerman\Connection\TcpConnection;
use Workerman\Events\Select;
use Workerman\Protocols\Http\Request;
use Workerman\Protocols\Http\Response;
use Workerman\Timer;
use Workerman\Worker;

use function bench\html;

require __DIR__ . '/../payloads.php';

spl_autoload_register(static function (string $class): void {
    $file = getenv('WORKERMAN_DIR') . '/src' . strtr(substr($class, \strlen('Workerman')), '\\', '/') . '.php';
    if (is_file($file)) {
        require $file;
    }
});

Timer::init(Worker::$globalEvent = new Select());
Worker::$outputStream = STDERR;
$address = stream_socket_get_name(stream_socket_server('tcp://127.0.0.1:0'), remote: false);
$worker = new Worker("http://{$address}");
$worker->onMessage = static function (TcpConnection $connection, Request $request): void {
    $connection->send(match ($request->path()) {
        '/' => new Response(200, ['Content-Type' => 'text/plain'], "Hello, world!\n"),
        '/json' => new Response(
            200,
            ['Content-Type' => 'application/json'],
            json_encode(json_decode($request->rawBody(), associative: true)),
        ),
        '/upload' => new Response(200, [], (string) filesize($request->file('file')['tmp_name'])),
        '/html' => new Response(200, ['Content-Type' => 'text/html'], html((int) $request->queryString())),
    });
};
$worker->listen();
echo "Listening on http://{$address}\n";
Worker::$globalEvent->run();
