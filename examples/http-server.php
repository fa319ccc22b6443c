<?php

/**
 * A lesson in how the loop works: an HTTP/1.1 server on raw sockets, with a scope for each connection. For real work,
 * use `phasync serve`.
 *
 *   php -d extension=modules/phasync.so examples/http-server.php PORT [WORKERS]
 *
 *   /             says hello
 *   /spin?ms=N    burns CPU in a plain loop
 *   /sleep?ms=N   calls plain usleep()
 *
 * SIGTERM and SIGINT let the requests in hand finish. With WORKERS, SIGHUP replaces the workers one by one.
 */

declare(strict_types=1);

namespace examples;

use phasync;
use phasync\TimeoutException;
use phasync\Workers;

require __DIR__ . '/../php/autoload.php';
require __DIR__ . '/support/Connections.php';
require __DIR__ . '/support/Http.php';
require __DIR__ . '/support/process.php';

const USAGE = 'http-server.php PORT [WORKERS]';

/** @return array{int, ?string} the status and the body */
function respond(Http $request): array
{
    if ($request->refusal !== null) {
        return [$request->refusal, null];
    }
    if ($request->path === '/') {
        return [200, "Hello, world!\n"];
    }
    if ($request->path !== '/spin' && $request->path !== '/sleep') {
        return [404, null];
    }
    $milliseconds = $request->milliseconds();
    if ($milliseconds === null) {
        return [400, "ms must be a whole number from 0 to 60000\n"];
    }
    if ($request->path === '/sleep') {
        usleep($milliseconds * 1000);
        return [200, "Slept for {$milliseconds} ms\n"];
    }
    $end = hrtime(true) + ($milliseconds * 1_000_000);
    $rounds = 0;
    while (hrtime(true) < $end) {
        ++$rounds;
    }
    return [200, "Spun for {$milliseconds} ms, {$rounds} rounds\n"];
}

/**
 * The next request, or null when the client has left.
 *
 * @param resource $client
 */
function receive(mixed $client, string &$buffer): ?Http
{
    $deadline = null;
    while (($request = Http::take($buffer)) === null) {
        $deadline ??= $buffer === '' ? null : now() + Http::REQUEST_SECONDS;
        try {
            phasync::readable($client, $deadline === null ? Http::IDLE_SECONDS : max(0, $deadline - now()));
        } catch (TimeoutException) {
            return $buffer === '' ? null : Http::refused(408);
        }
        $data = (string) @fread($client, 16_384);
        if ($data === '' && feof($client)) {
            return null;
        }
        $buffer .= $data;
    }
    return $request;
}

/** @param resource $client */
function send(mixed $client, string $reply): bool
{
    while (($sent = @fwrite($client, $reply)) !== false && $sent < \strlen($reply)) {
        $reply = substr($reply, $sent);
        phasync::writable($client, Http::REQUEST_SECONDS);
    }
    return $sent !== false;
}

/** @param resource $client */
function serve(mixed $client): void
{
    stream_set_blocking($client, enable: false);
    $buffer = '';
    Connections::add($client, $buffer);
    try {
        while (($request = receive($client, $buffer)) !== null) {
            [$status, $body] = respond($request);
            $last = $request->refusal !== null || Connections::$draining && $buffer === '';
            if (!send($client, $request->reply($status, $body, $last))) {
                return;
            }
            if ($last) {
                Connections::linger($client);
            }
            if ($last || !$request->keepAlive) {
                return;
            }
        }
    } catch (\RuntimeException $error) {
        // The client does not read, its descriptor is past what the poller takes, or the drain is over.
        error_log("Dropped a connection: {$error->getMessage()}");
    } finally {
        Connections::close($client);
    }
}

/**
 * Takes up to $most of the connections that are queued. False if the process is out of descriptors.
 *
 * @param resource $server
 */
function accept(mixed $server, int $most): bool
{
    for (; $most > 0; --$most) {
        $client = @stream_socket_accept($server, 0);
        if ($client === false) {
            return !str_contains(error_get_last()['message'] ?? '', 'Too many open files');
        }
        phasync::go(static fn() => phasync::scope(static fn() => serve($client)));
    }
    return true;
}

/** @param resource $server */
function accept_until_cancelled(mixed $server, int $workers): never
{
    try {
        while (true) {
            phasync::readable($server);
            // A worker leaves the others their share of a burst. The longer its rounds, the more it must take in each.
            if (!accept($server, $workers > 1 ? 1 + min(255, Connections::count() >> 5) : 256)) {
                phasync::sleep(0.01); // Those who wait get in as others leave.
            }
        }
    } finally {
        Connections::$draining = true;
        accept($server, 4096); // What is queued would be reset when the last process closes the socket.
        phasync::go(Connections::drain(...));
    }
}

$workers = $argv[2] ?? null;
if ($workers !== null && preg_match('/^[1-9]\d{0,3}$/D', $workers) !== 1) {
    fail('Usage: ' . USAGE);
}
$server = listen($argv[1] ?? null, USAGE);
if ($workers !== null) {
    Workers::run((int) $workers, static fn() => accept_until_cancelled($server, (int) $workers));
    exit(0);
}
phasync::run(static function () use ($server): void {
    $acceptor = phasync::go(accept_until_cancelled(...), [$server, 1]);
    if (\function_exists('pcntl_signal')) {
        phasync::signal(SIGTERM, SIGINT);
        phasync::cancel($acceptor);
    }
});
