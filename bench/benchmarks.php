<?php

// What is measured, and the targets. Each function yields benchmarks by the name that ONLY matches.
// $scale shrinks the work, for a run that only checks the programs.

declare(strict_types=1);

namespace bench;

const OURS = [Runtime::Phasync];

const HOOKED = [Runtime::Phasync, Runtime::Swoole];

const WITH_AND_WITHOUT = [Runtime::Phasync, Runtime::Fibers];

function benchmarks(float $scale): \Generator
{
    yield from serve($scale);
    yield from workloads($scale);
    yield from applications($scale);
    yield from symfony($scale);
    yield from neighbours($scale);
    yield from jobs($scale);
    yield from http($scale);
    yield from micro($scale);
    yield from growth($scale);
    yield from isolates($scale);
    yield from preemption($scale);
    yield from hooks($scale);
    yield from workers($scale);
    yield from databases($scale);
    yield from pools($scale);
}

/** One run of a case of a program, $count times over. */
function program(string $program, string $case, float $count, array $more = [], bool $jit = false): \Closure
{
    return static fn(Runtime $runtime) => $runtime->measure($program, [$case, (int) round($count), ...$more], $jit);
}

function responder(Runtime $runtime): Server
{
    return Server::pinned($runtime->command(\in_array($runtime, HOOKED, true) ? 'blocking/http' : 'http'));
}

function example_server(): array
{
    return [...Runtime::Phasync->php(), __DIR__ . '/../examples/http-server.php', 0];
}

function http(float $scale): \Generator
{
    // stream_select() ends at descriptor 1024.
    $withEpoll = [...HOOKED, Runtime::Node, Runtime::Go, Runtime::C];
    $targets = [new Target('≤', 0.8, Runtime::Swoole), new Target('≤', 1.35, Runtime::C)];
    foreach ([
        100 => [[...$withEpoll, Runtime::Revolt, Runtime::Fibers], 1.2],
        10_000 => [$withEpoll, 2.0],
    ] as $connections => [$runtimes, $seconds]) {
        $label = 'HTTP, ' . number_format($connections) . ' connections';
        yield "http/{$connections}" => new Benchmark(
            $runtimes,
            static fn(Runtime $runtime) => responder($runtime)->cost($connections, $seconds * $scale),
            [new Row($label, Unit::Microseconds, $targets, isMain: true)],
        );
    }
    yield 'http/example' => new Benchmark(
        OURS,
        static fn() => Server::pinned(example_server())->cost(100, $scale),
        [new Row('Example server, 100 connections', Unit::Microseconds)],
    );
    $canCount = Machine::countsSystemCalls();
    yield 'http/syscalls' => new Benchmark(
        $canCount ? [...HOOKED, Runtime::C] : [],
        static fn(Runtime $runtime) => responder($runtime)->systemCalls(100, 0.4 * $scale),
        [new Row('HTTP, 100 connections: system calls per request', Unit::Count, figure: 'calls')],
    );
    yield 'http/example-syscalls' => new Benchmark(
        $canCount ? OURS : [],
        static fn() => Server::pinned(example_server())->systemCalls(100, 0.4 * $scale),
        [new Row('Example server: system calls per request', Unit::Count, figure: 'calls')],
    );
}

function micro(float $scale): \Generator
{
    $all = [...HOOKED, Runtime::Revolt, Runtime::Fibers, Runtime::Node, Runtime::Go];
    $targets = [new Target('≤', 0.4, Runtime::Swoole)];
    yield 'micro/switch' => new Benchmark($all, program('micro', 'switches', 500_000 * $scale, [100]), [
        new Row('`sleep(0)` among 100 coroutines', Unit::Nanoseconds, $targets, isMain: true),
    ]);
    $targets = [new Target('≤', 1.0, Runtime::Swoole)];
    yield 'micro/channel' => new Benchmark([...HOOKED, Runtime::Go], program('micro', 'channel', 500_000 * $scale), [
        new Row('Channel round trip', Unit::Nanoseconds, $targets, isMain: true),
    ]);
    $targets = [new Target('≤', 1.3, Runtime::Swoole), new Target('≤', 0.15, Runtime::Fibers)];
    $spawn = static fn(Runtime $runtime) => $runtime->measure('micro', [
        'spawn',
        (int) (($runtime === Runtime::Fibers ? 30_000 : 300_000) * $scale),
    ]);
    yield 'micro/go' => new Benchmark($all, $spawn, [
        new Row('`go()` of a closure that returns at once', Unit::Nanoseconds, $targets, isMain: true),
    ]);
    foreach ([1 => '1 call', 10 => '10 calls'] as $depth => $calls) {
        $throws = program('./exceptions', 'throws', 200_000 * $scale, [$depth]);
        yield "micro/throw-{$depth}" => new Benchmark(WITH_AND_WITHOUT, $throws, [
            new Row("An exception from {$calls} deep, caught in `scope()`", Unit::Nanoseconds, [
                new Target('≤', 1.2, Runtime::Fibers),
            ]),
        ]);
    }
    yield 'micro/parked' => new Benchmark(
        [...HOOKED, Runtime::Go],
        program('micro', 'parked', 200_000 * $scale),
        [
            new Row(
                '200,000 parked coroutines: resident, each',
                Unit::Kibibytes,
                [new Target('<', 12)],
                'resident',
                isMain: true,
            ),
            new Row('200,000 parked coroutines: page tables, each', Unit::Kibibytes, figure: 'tables'),
        ],
        runsPerRound: 0.2,
    );
    yield 'micro/tasks' => new Benchmark(
        [...OURS, Runtime::Node],
        program('micro', 'tasks', 1_000_000 * $scale),
        [
            new Row('1,000,000 sleeping tasks: resident, each', Unit::Bytes, [new Target('<', 1024)], 'resident'),
        ],
        runsPerRound: 0.2,
    );
}

function growth(float $scale): \Generator
{
    $cases = [
        'coroutines' => ['micro', 'switches', 300_000, '`sleep(0)` among 10,000 coroutines'],
        'timers' => ['blocking/scale', 'timers', 100_000, '`usleep()` among 10,000 timers'],
        'idle' => ['blocking/scale', 'idle', 20_000, 'Socket round trip among 10,000 idle sockets'],
    ];
    foreach ($cases as $name => [$program, $case, $count, $label]) {
        $among = static fn(int $size) => program($program, $case, $count * $scale, [(int) ($size * $scale)]);
        yield "growth/{$name}" => new Benchmark(
            HOOKED,
            static fn(Runtime $it) => ['few' => $among(1000)($it)['ns'], 'many' => $among(10_000)($it)['ns']],
            [
                new Row("{$label}, against 1,000", Unit::Times, [new Target('<', 2)], Row::ratio('many', 'few')),
                new Row(
                    $label,
                    Unit::Nanoseconds,
                    $name === 'timers' ? [new Target('≤', 1.0, Runtime::Swoole)] : [],
                    'many',
                ),
            ],
        );
    }
}

function isolates(float $scale): \Generator
{
    $beside = static fn(int $untouched) => program('isolates', 'switches', 200_000 * $scale, [$untouched]);
    yield 'isolates/switch' => new Benchmark(
        OURS,
        static fn(Runtime $it) => ['ns' => $beside(0)($it)['ns'], 'beside' => $beside(900)($it)['ns']],
        [
            new Row('Switch between two booted Laravels: what isolates add', Unit::Nanoseconds, [new Target(
                '<',
                2000,
            )]),
            new Row(
                'Switch between isolates beside 900 untouched statics, against none',
                Unit::Times,
                [new Target('≤', 1.1)],
                Row::ratio('beside', 'ns'),
            ),
        ],
    );
    yield 'isolates/empty' => new Benchmark(OURS, program('isolates', 'empty_ones', 1_000_000 * $scale), [
        new Row('An empty isolate, made, run and ended', Unit::Nanoseconds),
        new Row('An empty isolate, against `go()`', Unit::Times, [new Target('<', 5)], Row::ratio('ns', 'go')),
        new Row('100,000 empty isolates: resident, each', Unit::Kibibytes, [new Target('<', 2)], 'resident'),
        new Row('1,000,000 isolates, one after another: growth', Unit::Kibibytes, [new Target('<', 256)], 'growth'),
    ]);
}

function preemption(float $scale): \Generator
{
    // The counts are for the interpreter and for the JIT. Each takes about ten slices.
    $cases = [
        'arithmetic' => ['Arithmetic loop', 1.02, 32e6, 200e6],
        'calls' => ['Loop with calls', 1.02, 8e6, 16e6],
        'recursion' => ['Recursion without a loop', 1.05, 4e6, 8e6],
        'uninterruptible' => ['`#[Uninterruptible]` loop', 1.05, 8e6, 16e6],
    ];
    foreach (['interpreter' => false, 'jit' => true] as $engine => $jit) {
        foreach ($cases as $case => [$label, $bound, $count, $compiledCount]) {
            $target = new Target('≤', $jit ? 1.05 : $bound, Runtime::Fibers);
            yield "preempt/{$engine}/{$case}" => new Benchmark(
                WITH_AND_WITHOUT,
                program('blocking/loops', $case, ($jit ? $compiledCount : $count) * $scale, jit: $jit),
                [new Row($label . ($jit ? ', tracing JIT' : ''), Unit::Nanoseconds, [$target])],
                runsPerRound: 3,
            );
        }
        $label = $jit ? 'Time slice, tracing JIT' : 'Time slice';
        $shortest = static fn(array $runs): float => min(array_column($runs, 'shortest'));
        $slices = program('micro', 'slices', 100 * $scale, jit: $jit);
        yield "preempt/{$engine}/slices" => new Benchmark(OURS, $slices, [
            new Row("{$label}: shortest", Unit::Milliseconds, [new Target('≥', 20)], $shortest),
            new Row("{$label}: p99", Unit::Milliseconds, [new Target('≤', 25)], 'p99'),
        ]);
    }
    yield 'preempt/idle' => new Benchmark(OURS, static fn(Runtime $runtime) => responder($runtime)->wakeUps(), [
        new Row('Wake-ups of an idle server in a second', Unit::Count, [new Target('≤', 0)], 'wake-ups'),
    ]);
}

function hooks(float $scale): \Generator
{
    // Swoole hooks PHP's own curl only if it was built to.
    foreach (['stream' => HOOKED, 'curl' => OURS] as $case => $runtimes) {
        $fetch = static function (Runtime $runtime) use ($case, $scale): array {
            $server = new Server(example_server());
            return program('blocking/clients', $case, 1000 * $scale, [$server->address])($runtime);
        };
        yield "hooks/fetch/{$case}" => new Benchmark($runtimes, $fetch, [
            new Row("1,000 fetches of 100 ms at once, by {$case}", Unit::Milliseconds, [new Target('<', 1000)]),
        ]);
    }
    $cases = [
        'socket' => ['`fwrite()` and `fread()` on a ready socket', 60_000],
        'file_read' => ['`fread()` of 8 KiB from the page cache', 100_000],
        'whole_file' => ['`file_get_contents()` of 1 KiB', 25_000],
    ];
    foreach ($cases as $case => [$label, $count]) {
        yield "hooks/no-wait/{$case}" => new Benchmark(
            WITH_AND_WITHOUT,
            program('blocking/calls', $case, $count * $scale),
            [new Row($label, Unit::Nanoseconds, [new Target('≤', 1.1, Runtime::Fibers)])],
            runsPerRound: 2,
        );
    }
}

/** Last, since the servers stay until the harness ends. */
function databases(float $scale): \Generator
{
    // Swoole hooks libpq only if it was built to.
    $cases = ['mysql' => ['MariaDB', HOOKED], 'pgsql' => ['PostgreSQL', OURS], 'redis' => ['Redis', HOOKED]];
    foreach ($cases as $case => [$name, $runtimes]) {
        yield "hooks/database/{$case}" => new Benchmark(
            $runtimes,
            static fn(Runtime $it) => program('blocking/clients', $case, 50 * $scale, [database_port($case)])($it),
            [new Row("50 queries of 100 ms at once, {$name}", Unit::Milliseconds, [new Target('<', 500)])],
        );
    }
}

function database_port(string $name): string
{
    static $servers = null;
    $answer = 'while read name; do echo "Port: $(printenv "$name")"; done';
    $servers ??= new Process([__DIR__ . '/../scripts/with-servers', 'sh', '-c', $answer]);
    $servers->writeLine('PHASYNC_' . strtoupper($name) . '_PORT');
    return $servers->readAfter('Port:');
}

function workers(float $scale): \Generator
{
    $rate = static fn(int $workers): float => (new Server([
        ...Runtime::Phasync->command('workers'),
        $workers,
    ]))->throughput(32, 1.5 * $scale);
    yield 'workers' => new Benchmark(OURS, static fn() => ['one' => $rate(1), 'two' => $rate(2)], [
        new Row(
            'CPU-bound requests, 2 workers against 1',
            Unit::Times,
            [new Target('≥', 1.8)],
            Row::ratio('two', 'one'),
        ),
    ]);
}

function pools(float $scale): \Generator
{
    yield 'pools/loan' => new Benchmark(HOOKED, program('blocking/pools', 'loans', 200_000 * $scale), [
        new Row('A loan from a pool', Unit::Nanoseconds),
    ]);
    $withRedis = static fn(string $program, string $case, string ...$more) => static fn(Runtime $it) => program(
        $program,
        $case,
        10_000 * $scale,
        [database_port('redis'), ...$more],
    )($it);
    yield 'pools/redis' => new Benchmark(HOOKED, $withRedis('blocking/pools', 'commands', 'plain'), [
        new Row('A command of Redis through a pool, 32 borrowers', Unit::Microseconds),
    ]);
    yield 'pools/redis-checked' => new Benchmark(OURS, $withRedis('blocking/pools', 'commands', 'checked'), [
        new Row('A command through `Pool::redis()`, which checks each connection', Unit::Microseconds),
    ]);
    foreach (['publish' => 'Publishing to', 'receive' => 'Receiving from'] as $case => $label) {
        yield "pools/topic-{$case}" => new Benchmark(OURS, $withRedis('topics', $case), [
            new Row(
                "{$label} a topic over Redis, against phpredis",
                Unit::Times,
                figure: Row::ratio('topic', 'phpredis'),
            ),
        ]);
    }
}
