<?php

/**
 * Requests that answer at once, wait, or burn CPU, side by side.
 *
 *   phasync serve examples/hello.php
 *
 *   /             says hello
 *   /sleep?ms=N   calls plain usleep()
 *   /spin?ms=N    burns CPU in a plain loop
 */

declare(strict_types=1);

use phasync\Http\Request;
use phasync\Http\RequestException;
use phasync\Http\Response;

$milliseconds = static fn(Request $request): int => (
    filter_var($request->parameters()['ms'] ?? '', FILTER_VALIDATE_INT, [
        'options' => ['min_range' => 0, 'max_range' => 60_000],
        'flags' => FILTER_NULL_ON_FAILURE,
    ]) ?? throw new RequestException('ms must be a whole number from 0 to 60000')
);

$sleep = static function (int $milliseconds): Response {
    usleep($milliseconds * 1000);
    return new Response("Slept for {$milliseconds} ms\n");
};

$spin = static function (int $milliseconds): Response {
    $end = hrtime(true) + ($milliseconds * 1_000_000);
    $rounds = 0;
    while (hrtime(true) < $end) {
        ++$rounds;
    }
    return new Response("Spun for {$milliseconds} ms, {$rounds} rounds\n");
};

return static fn(Request $request): Response => match ($request->path) {
    '/' => new Response("Hello, world!\n"),
    '/sleep' => $sleep($milliseconds($request)),
    '/spin' => $spin($milliseconds($request)),
    default => new Response("Not Found\n", 404),
};
