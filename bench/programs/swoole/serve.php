<?php

// The same application on Swoole's servers, in their fastest mode: one process, which reads its own sockets.

declare(strict_types=1);

namespace bench\swoole;

use Swoole\Http\Request;
use Swoole\Http\Response;

use function bench\html;
use function bench\pieces;
use function bench\psr15_application;

require __DIR__ . '/../payloads.php';

/** The least that runs a PSR-15 application. */
function bridge(object $application): \Closure
{
    return static function (Request $request, Response $response) use ($application): void {
        $server = array_change_key_case($request->server, CASE_UPPER);
        $uri = "http://{$request->header['host']}{$server['REQUEST_URI']}";
        $converted = new \Nyholm\Psr7\ServerRequest(
            $server['REQUEST_METHOD'],
            $uri,
            $request->header,
            $request->getContent(),
            serverParams: $server,
        );
        $reply = $application->handle(
            $converted->withQueryParams($request->get ?? [])->withCookieParams($request->cookie ?? []),
        );
        $response->status($reply->getStatusCode());
        foreach ($reply->getHeaders() as $name => $values) {
            $response->header($name, $values);
        }
        $response->end((string) $reply->getBody());
    };
}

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
    $server->on('message', static fn(object $_, object $frame) => $server->push($frame->fd, $frame->data));
}
$handler = static function (Request $request, Response $response) use ($server, &$sockets): void {
    $path = $request->server['request_uri'];
    if ($path === '/') {
        $response->header('Content-Type', 'text/plain');
        $response->end("Hello, world!\n");
        return;
    }
    $query = $request->server['query_string'] ?? '';
    $response->header('Content-Type', $path === '/json' ? 'application/json' : 'text/html');
    foreach ($path === '/stream' ? pieces($query) : [] as $piece) {
        $response->write($piece);
    }
    foreach ($path === '/publish' ? $sockets : [] as $socket) {
        $server->push($socket, $query);
    }
    $response->end(match ($path) {
        '/json' => json_encode(json_decode($request->getContent(), associative: true)),
        '/upload' => (string) filesize($request->files['file']['tmp_name']),
        '/html' => html((int) $query),
        default => '',
    });
};
$server->on('request', $kind === 'psr15' ? bridge(psr15_application()) : $handler);
$server->on('workerStart', static function () use ($server, $pem): void {
    echo 'Listening on ', $pem === null ? 'http' : 'https', "://127.0.0.1:{$server->port}\n";
});
$server->start();
