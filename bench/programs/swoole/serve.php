<?php

// The same application on Swoole's servers, in their fastest mode: one process, which reads its own sockets.

declare(strict_types=1);

namespace bench\swoole;

use Swoole\Http\Request;
use Swoole\Http\Response;

[, $kind, $pem] = $argv + [2 => null];
$class = $kind === 'websocket' ? \Swoole\WebSocket\Server::class : \Swoole\Http\Server::class;
$server = new $class('127.0.0.1', 0, SWOOLE_BASE, SWOOLE_SOCK_TCP | ($pem === null ? 0 : SWOOLE_SSL));
$server->set([
    'worker_num' => 1,
    'backlog' => 65_535,
    'log_level' => SWOOLE_LOG_ERROR,
    'open_http2_protocol' => $kind === 'http2',
    ...($pem === null ? [] : ['ssl_cert_file' => $pem, 'ssl_key_file' => $pem]),
]);

$sockets = [];
if ($kind === 'websocket') {
    $server->on('open', static function (object $_, Request $request) use (&$sockets): void {
        $sockets[] = $request->fd;
    });
    $server->on('message', static fn() => null);
}
$server->on('request', static function (Request $request, Response $response) use ($server, &$sockets): void {
    if ($request->server['request_uri'] === '/') {
        $response->header('Content-Type', 'text/plain');
        $response->end("Hello, world!\n");
        return;
    }
    $text = $request->server['query_string'];
    foreach ($sockets as $socket) {
        $server->push($socket, $text);
    }
    $response->end();
});
$server->on('workerStart', static function () use ($server, $pem): void {
    echo 'Listening on ', $pem === null ? 'http' : 'https', "://127.0.0.1:{$server->port}\n";
});
$server->start();
