<?php

// The server's features, each on a small input and a large one. Every figure is the server's CPU time for a request.

declare(strict_types=1);

namespace bench;

const WITH_WORKERMAN = [Runtime::Phasync, Runtime::Swoole, Runtime::Workerman];

const MAIN_WORKLOADS = ['json/4', 'psr15/get', 'upload/1000000', 'reply/1000000', 'gzip/200000'];

function workloads(float $scale): \Generator
{
    $some = static fn(int $count): int => max(20, (int) ($count * $scale));
    $row = static fn(string $label, Runtime $peer, bool $isMain = false): array => [
        new Row("`serve`, {$label}", Unit::Microseconds, [new Target('≤', 1.0, $peer)], isMain: $isMain),
    ];
    foreach ([...request_bodies(), ...reply_bodies()] as $name => $case) {
        [$label, $runtimes, $kind, $path, $bytes, $count] = $case;
        yield "workloads/{$name}" => new Benchmark(
            $runtimes,
            static fn(Runtime $it) => application($it, $kind)->costOfPath($path, $bytes, $some($count), ...[
                '--h1',
                '-c20',
                ...\array_slice($case, 6),
            ]),
            $row($label, Runtime::Swoole, \in_array($name, MAIN_WORKLOADS, true)),
        );
    }
    foreach (['subscribed' => 'receive()', 'listening' => 'listen()'] as $path => $method) {
        foreach (['100 B' => [100, 2500], '60 KB' => [60_000, 400]] as $size => [$bytes, $rounds]) {
            yield "workloads/echo/{$path}/{$bytes}" => new Benchmark(
                HOOKED,
                static fn(Runtime $it) => (new Crowd(application($it, 'websocket')))->echo(
                    20,
                    "/{$path}",
                    $bytes,
                    $some($rounds),
                ),
                $row("a WebSocket echoes {$size} with `{$method}`", Runtime::Swoole),
            );
        }
    }
    yield 'workloads/log' => new Benchmark(
        [Runtime::Phasync, Runtime::Fpm],
        static fn(Runtime $it) => file_server($it, 'plain', temporary_file(''))->costOfPath(
            '/4000.png',
            4000,
            $some(60_000),
            '--h1',
            '-c20',
        ),
        $row('a file of 4 KB with an access log, beside nginx', Runtime::Fpm),
    );
    foreach (['100 B' => 100, '100 KB' => 100_000] as $size => $bytes) {
        yield "applications/session/{$bytes}" => new Benchmark(
            [Runtime::Phasync, Runtime::Fpm],
            static fn(Runtime $it) => pages(['word', $it->value, $some(4000), $bytes]),
            $row("a page with a session of {$size}, with nginx counted", Runtime::Fpm),
        );
    }
}

/** Each case is a label, the runtimes, the kind of server, a path, the reply's bytes, a count and h2load's options. */
function request_bodies(): \Generator
{
    $post = static fn(string $type, string $body): array => ["-HContent-Type: {$type}", '-d' . temporary_file($body)];
    foreach (['200 B' => [4, 40_000], '100 KB' => [2000, 600]] as $size => [$items, $count]) {
        $json = json_encode(array_fill(0, $items, ['id' => 12_345, 'name' => 'Ada Lovelace', 'admin' => false]));
        $request = [\strlen($json), $count, ...$post('application/json', $json)];
        yield "json/{$items}" => ["{$size} of JSON in and out", WITH_WORKERMAN, 'http', '/json', ...$request];
    }
    yield 'psr15/get' => [
        'PSR-15, a GET with 6 headers',
        HOOKED,
        'psr15',
        '/',
        14,
        20_000,
        ...[
            '-HAccept: text/html',
            '-HAccept-Language: en',
            '-HReferer: http://localhost/',
            '-HCookie: a=1; b=2',
        ],
    ];
    yield 'psr15/post' => [
        'PSR-15, 100 KB in and out',
        HOOKED,
        'psr15',
        '/',
        100_000,
        4000,
        ...$post('text/plain', str_repeat('x', 100_000)),
    ];
    foreach (['1 KB' => [1000, 6000], '1 MB' => [1_000_000, 400]] as $size => [$bytes, $count]) {
        $boundary = '----FormBoundary7MA4YWxkTrZu0gW';
        $part = "Content-Disposition: form-data; name=\"file\"; filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\n";
        $form = "--{$boundary}\r\n{$part}" . random_bytes($bytes) . "\r\n--{$boundary}--\r\n";
        $request = [\strlen("{$bytes}"), $count, ...$post("multipart/form-data; boundary={$boundary}", $form)];
        yield "upload/{$bytes}" => ["an upload of {$size}", WITH_WORKERMAN, 'http', '/upload', ...$request];
    }
}

/** The cases have the shape of those of request_bodies(). */
function reply_bodies(): array
{
    $gzip = '-HAccept-Encoding: gzip';
    return [
        'reply/50000' => ['a reply of 50 KB', WITH_WORKERMAN, 'http', '/html?50000', 50_000, 20_000],
        'reply/1000000' => ['a reply of 1 MB', WITH_WORKERMAN, 'http', '/html?1000000', 1_000_000, 1500],
        'stream/100' => ['a stream of 100 × 100 B', HOOKED, 'http', '/stream?100x100', 10_000, 1500],
        'stream/64000' => ['a stream of 16 × 64 KB', HOOKED, 'http', '/stream?16x64000', 1_024_000, 1000],
        'gzip/4000' => ['4 KB of HTML, compressed', HOOKED, 'http', '/html?4000', [500, 2000], 6000, $gzip],
        'gzip/200000' => ['200 KB of HTML, compressed', HOOKED, 'http', '/html?200000', [20_000, 70_000], 300, $gzip],
        'tls/1000000' => ['a reply of 1 MB through TLS', HOOKED, 'tls', '/html?1000000', 1_000_000, 600],
        'connection' => ['a new connection for each request', HOOKED, 'http', '/', 14, 12_000, '-HConnection: close'],
    ];
}

/** Returns the path of a file that lasts as long as this process. */
function temporary_file(string $contents): string
{
    // It is not kept open: wrk would inherit the descriptor, and has room for only a few.
    file_put_contents($path = tempnam(sys_get_temp_dir(), 'phasync'), $contents);
    register_shutdown_function(unlink(...), $path);
    return $path;
}
