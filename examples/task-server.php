<?php

/**
 * The HTTP responder again, in generators: a connection costs no stack.
 *
 *   php -d extension=modules/phasync.so examples/task-server.php PORT
 */

declare(strict_types=1);

namespace examples;

use Generator;
use phasync;
use phasync\Op;
use phasync\TimeoutException;

require __DIR__ . '/../php/autoload.php';
require __DIR__ . '/support/Http.php';
require __DIR__ . '/support/process.php';

/**
 * Returns the next request, or null when the client has left.
 *
 * @param resource $client
 */
function next_request(mixed $client, string &$buffer): Generator
{
    $deadline = now() + Http::IDLE_SECONDS;
    while (($request = Http::take($buffer)) === null) {
        $now = now();
        $deadline = $buffer === '' ? $deadline : min($deadline, $now + Http::REQUEST_SECONDS);
        try {
            yield Op::readable($client, max(0, $deadline - $now));
        } catch (TimeoutException) {
            return $buffer === '' ? null : Http::refused(408);
        }
        $buffer .= $data = (string) @fread($client, 16_384);
        if ($data === '' && feof($client)) {
            return null;
        }
    }
    return $request;
}

/**
 * Returns whether all of $reply was sent.
 *
 * @param resource $client
 */
function write_all(mixed $client, string $reply): Generator
{
    for (; $reply !== ''; $reply = substr($reply, $sent)) {
        $sent = @fwrite($client, $reply);
        if ($sent === false) {
            return false;
        }
        if ($sent === 0) {
            yield Op::writable($client, Http::REQUEST_SECONDS);
        }
    }
    return true;
}

/** @param resource $client */
function converse(mixed $client): Generator
{
    $buffer = '';
    try {
        while (($request = yield next_request($client, $buffer)) !== null) {
            $status = $request->refusal ?? ($request->path === '/' ? 200 : 404);
            $sent = yield write_all($client, $request->reply($status, $status === 200 ? "Hello, world!\n" : null));
            if (!$sent || !$request->keepAlive) {
                return;
            }
        }
    } catch (\RuntimeException $error) {
        error_log("Dropped a connection: {$error->getMessage()}");
    } finally {
        fclose($client);
    }
}

/** @param resource $server */
function accept_all(mixed $server): Generator
{
    while (true) {
        try {
            yield Op::spawn(converse(yield Op::accept($server)));
        } catch (\RuntimeException) {
            yield Op::sleep(0.01); // Out of descriptors: those who wait get in as others leave.
        }
    }
}

phasync::run(phasync::task(...), [accept_all(listen($argv[1] ?? null, 'task-server.php PORT'))]);
