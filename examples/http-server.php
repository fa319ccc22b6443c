<?php

/**
 * An HTTP/1.1 keep-alive server, with a scope for each connection.
 *
 *   php -d extension=modules/phasync.so examples/http-server.php PORT
 *
 *   /             says hello
 *   /spin?ms=N    burns CPU in a plain loop
 *   /sleep?ms=N   calls plain usleep()
 */

declare(strict_types=1);

namespace examples;

use phasync;
use phasync\TimeoutException;

require __DIR__ . '/../php/autoload.php';
require __DIR__ . '/support/Http.php';
require __DIR__ . '/support/process.php';

function respond(Http $request): string
{
    if ($request->refusal !== null) {
        return $request->reply($request->refusal);
    }
    if ($request->path === '/') {
        return $request->reply(200, "Hello, world!\n");
    }
    if ($request->path !== '/spin' && $request->path !== '/sleep') {
        return $request->reply(404);
    }
    $milliseconds = $request->milliseconds();
    if ($milliseconds === null) {
        return $request->reply(400, "ms must be a whole number from 0 to 60000\n");
    }
    if ($request->path === '/sleep') {
        usleep($milliseconds * 1000);
        return $request->reply(200, "Slept for {$milliseconds} ms\n");
    }
    $end = hrtime(true) + ($milliseconds * 1_000_000);
    $rounds = 0;
    while (hrtime(true) < $end) {
        ++$rounds;
    }
    return $request->reply(200, "Spun for {$milliseconds} ms, {$rounds} rounds\n");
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
        $deadline ??= $buffer === '' ? null : (hrtime(true) / 1e9) + Http::REQUEST_SECONDS;
        try {
            phasync::readable(
                $client,
                $deadline === null ? Http::IDLE_SECONDS : max(0, $deadline - (hrtime(true) / 1e9)),
            );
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
    try {
        do {
            $request = receive($client, $buffer);
        } while ($request !== null && send($client, respond($request)) && $request->keepAlive);
    } catch (\RuntimeException $error) {
        // The client does not read, or its descriptor is past what the poller takes.
        error_log("Dropped a connection: {$error->getMessage()}");
    } finally {
        fclose($client);
    }
}

/** @param resource $server */
function accept_forever(mixed $server): never
{
    while (true) {
        phasync::readable($server);
        for ($accepted = 0; $accepted < 256 && ($client = @stream_socket_accept($server, 0)) !== false; ++$accepted) {
            phasync::go(static fn() => phasync::scope(static fn() => serve($client)));
        }
        if ($accepted === 0) {
            phasync::sleep(0.01); // Out of descriptors: those who wait get in as others leave.
        }
    }
}

phasync::run(accept_forever(...), [listen($argv[1] ?? null, 'http-server.php PORT')]);
