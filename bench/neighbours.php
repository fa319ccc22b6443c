<?php

// The benchmarks of pages that share a database or a worker.

declare(strict_types=1);

namespace bench;

function neighbours(float $scale): \Generator
{
    $run = static fn(
        string $case,
        string $driver,
        int $seconds,
    ) => static fn(Runtime $it) => Runtime::Fibers->measure('./neighbours', [
        $case,
        $it === Runtime::Fpm ? 'fpm' : 'phasync',
        $driver,
        (int) ceil($seconds * $scale),
    ]);
    foreach (['pgsql' => ['PostgreSQL', 0.3], 'mysql' => ['MariaDB', 0.6]] as $driver => [$name, $bound]) {
        yield "neighbours/connect-{$driver}" => new Benchmark(
            [Runtime::Phasync, Runtime::Fpm],
            $run('connect', $driver, 3),
            [new Row(
                "A page that connects to {$name} and makes one query",
                Unit::Microseconds,
                [
                    new Target('≤', $bound, Runtime::Fpm),
                ],
                isMain: $driver === 'pgsql',
            )],
            runsPerRound: 0.6,
        );
        yield "neighbours/crowd-{$driver}" => new Benchmark(
            OURS,
            $run('crowd', $driver, 15),
            [new Row(
                "1,000 clients, 200 ms queries, {$name} for 100: share of what 100 can do",
                Unit::Times,
                [
                    new Target('≥', 0.9),
                ],
                'share',
            )],
            runsPerRound: 0.2,
        );
    }
    yield 'neighbours/failures' => new Benchmark(
        OURS,
        $run('failures', 'none', 3),
        [new Row(
            'One request in 100 fails: p99 of the others, against none',
            Unit::Times,
            [new Target('≤', 2)],
            'ratio',
        )],
        runsPerRound: 0.6,
    );
    yield 'neighbours/bcrypt' => new Benchmark(
        OURS,
        $run('bcrypt', 'none', 3),
        [new Row('A light page beside bcrypt at cost 12: p99', Unit::Milliseconds, [new Target('<', 25)], 'p99')],
        runsPerRound: 0.6,
    );
}
