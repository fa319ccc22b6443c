<?php

/**
 * A chat room across all workers. Open the address in two windows of a browser.
 *
 *   phasync serve examples/chat.php
 */

declare(strict_types=1);

use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Http\WebSocket;
use phasync\Topic;

$chat = static function (WebSocket $socket): void {
    $name = 'Guest ' . random_int(100, 999);
    $say = static fn(string $text) => Topic::publish('room', json_encode([
        'name' => $name,
        'text' => substr($text, 0, 2000),
    ], JSON_INVALID_UTF8_SUBSTITUTE));
    $socket->subscribe('room');
    $say('has joined');
    while (($text = $socket->receive()) !== null) {
        $say($text);
    }
    $say('has left');
};

// A browser lets the pages of any site open a WebSocket, and says here which site it is.
$isOwnPage = static fn(Request $request): bool => in_array(
    $request->header('origin'),
    [null, "{$request->scheme()}://{$request->header('host')}"],
    strict: true,
);

return static fn(Request $request): Response => match ($request->path) {
    '/' => Response::file(__DIR__ . '/chat.html'),
    '/room' => $isOwnPage($request) ? Response::websocket($chat) : new Response("Forbidden\n", 403),
    default => new Response("Not Found\n", 404),
};
