<?php

// What the servers of bench/workloads.php send, and the PSR-15 application that they run.

declare(strict_types=1);

namespace bench;

use Psr\Http\Message\ResponseInterface;
use Psr\Http\Message\ServerRequestInterface;

/** Returns $bytes of HTML, the same in each process. It compresses about as well as a real page. */
function html(int $bytes): string
{
    static $pages = [];
    if (!isset($pages[$bytes])) {
        mt_srand(1);
        $words = array_map(static fn() => base_convert((string) mt_rand(), 10, 36), range(0, 300));
        $word = static fn(): string => $words[mt_rand(0, mt_rand(0, 300))];
        for ($text = ''; \strlen($text) < $bytes;) {
            $text .= "<li class=\"note\"><a href=\"/notes/{$word()}\">{$word()} {$word()} {$word()}</a></li>\n";
        }
        $pages[$bytes] = substr($text, 0, $bytes);
    }
    return $pages[$bytes];
}

/** Yields the pieces that a query such as `100x50` asks for. */
function pieces(string $query): \Generator
{
    [$count, $bytes] = array_map(intval(...), explode('x', $query));
    for ($piece = html($bytes); $count > 0; --$count) {
        yield $piece;
    }
}

function psr15_application(): object
{
    require_once '/usr/share/php/Nyholm/Psr7/autoload.php';
    return new class {
        public function handle(ServerRequestInterface $request): ResponseInterface
        {
            $body = $request->getMethod() === 'POST' ? (string) $request->getBody() : "Hello, world!\n";
            return new \Nyholm\Psr7\Response(200, ['Content-Type' => 'text/plain'], $body);
        }
    };
}
