<?php

// The benchmarks of `phasync serve`, beside Swoole's servers.

declare(strict_types=1);

namespace bench;

require_once __DIR__ . '/files.php';

function serve(float $scale): \Generator
{
    yield from serve_requests($scale);
    yield from serve_files($scale);
    yield from serve_crowds($scale);
}

/** @param 'http'|'classic'|'psr15'|'websocket'|'http2'|'tls' $kind */
function application(Runtime $runtime, string $kind): Server
{
    return Server::pinned([...$runtime->command('serve'), $kind, ...($kind === 'tls' ? [certificate()] : [])]);
}

/** The path of a certificate with its key, on P-256. */
function certificate(): string
{
    static $path = null;
    $key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', '-'];
    return $path ??= temporary_file(
        (new Process(['openssl', 'req', '-x509', '-subj', '/CN=localhost', ...$key]))->finish(),
    );
}

function serve_requests(float $scale): \Generator
{
    foreach ([100 => 1.2, 10_000 => 2.0] as $connections => $seconds) {
        $label = '`serve`, ' . number_format($connections) . ' connections';
        // stream_select() ends at descriptor 1024.
        $peers = $connections < 1024 ? [Runtime::Swoole, Runtime::Workerman] : [Runtime::Swoole];
        $targets = array_map(static fn(Runtime $peer) => new Target('≤', 0.8, $peer), $peers);
        $targets[] = new Target('≤', 1.15, Runtime::C);
        yield "serve/{$connections}" => new Benchmark(
            [Runtime::Phasync, ...$peers, Runtime::C],
            static fn(Runtime $it) => ($it === Runtime::C ? responder($it) : application($it, 'http'))->cost(
                $connections,
                $seconds * $scale,
            ),
            [new Row($label, Unit::Microseconds, $targets, isMain: true)],
        );
    }
    $some = static fn(int $count): int => (int) ($count * $scale);
    $cases = [
        'tls' => ['TLS, 100 connections', 'tls', $some(100_000), '--h1', '-c100'],
        'handshake' => [
            'TLS, a new connection for each request',
            'tls',
            $some(2000),
            '--h1',
            '-c' . $some(2000),
            '-r20',
            '--rate-period=5ms',
        ],
        'http2' => ['HTTP/2, 10 connections of 10 streams', 'http2', $some(150_000), '-c10', '-m10'],
        'http2-single' => ['HTTP/2, 100 connections of 1 stream', 'http2', $some(80_000), '-c100'],
    ];
    foreach ($cases as $name => $case) {
        yield "serve/{$name}" => new Benchmark(
            HOOKED,
            static fn(Runtime $runtime) => application($runtime, $case[1])->costUnderH2load(...\array_slice($case, 2)),
            [new Row("`serve`, {$case[0]}", Unit::Microseconds, isMain: $name === 'tls' || $name === 'http2')],
        );
    }
}

function serve_crowds(float $scale): \Generator
{
    $count = (int) (10_000 * $scale);
    $crowd = static fn(Runtime $runtime, string $kind): Crowd => new Crowd(application($runtime, $kind));
    yield 'serve/idle' => new Benchmark(
        HOOKED,
        static fn(Runtime $runtime) => $crowd($runtime, 'http')->idle($count),
        [new Row('`serve`, an idle connection: resident', Unit::Kibibytes, [new Target('<', 1)], 'resident')],
        runsPerRound: 0.2,
    );
    yield 'serve/idle-websocket' => new Benchmark(
        HOOKED,
        static fn(Runtime $runtime) => $crowd($runtime, 'websocket')->idle($count, '/subscribed'),
        [new Row('`serve`, an idle WebSocket: resident', Unit::Kibibytes, [new Target('<', 14)], 'resident')],
        runsPerRound: 0.2,
    );
    yield 'serve/idle-listening' => new Benchmark(
        HOOKED,
        static fn(Runtime $runtime) => $crowd($runtime, 'websocket')->idle($count, '/listening'),
        [new Row(
            '`serve`, an idle WebSocket with `listen()`: resident',
            Unit::Kibibytes,
            [new Target('<', 5)],
            'resident',
        )],
        runsPerRound: 0.2,
    );
    yield 'serve/pipelined' => new Benchmark(
        [...HOOKED, Runtime::Workerman],
        static fn(Runtime $runtime) => $crowd($runtime, 'http')->pipeline(100, 16, (int) (100 * $scale)),
        [new Row('`serve`, 16 requests pipelined', Unit::Microseconds, [new Target('≤', 0.5, Runtime::Swoole)])],
    );
    foreach ([
        'subscribed' => 'a message to 10,000 WebSockets',
        'looping' => 'a message to 10,000 WebSockets, by a coroutine for each',
    ] as $path => $label) {
        yield "serve/broadcast/{$path}" => new Benchmark(
            HOOKED,
            static fn(Runtime $runtime) => $crowd($runtime, 'websocket')->broadcast($count, "/{$path}", 20),
            [new Row("`serve`, {$label}", Unit::Milliseconds, [new Target('≤', 1.0, Runtime::Swoole)])],
        );
    }
    yield 'serve/hogs' => new Benchmark(
        OURS,
        static fn(Runtime $runtime) => $crowd($runtime, 'http')->latencyBesideHogs(10, (int) (200 * $scale)),
        [new Row('`serve`, a request beside 10 hogs: p99', Unit::Milliseconds, [new Target('<', 50)], 'p99')],
        runsPerRound: 0.6,
    );
}
