<?php

// The benchmarks of unchanged applications, beside PHP-FPM.

declare(strict_types=1);

namespace bench;

function laravel(string $mode, int $connections, float $seconds): \Closure
{
    return static function (Runtime $runtime) use ($mode, $connections, $seconds): array {
        $arguments = [$runtime === Runtime::Fpm ? 'fpm' : $mode, $connections, (int) ceil($seconds)];
        return Runtime::Fibers->measure('./applications', $arguments);
    };
}

function applications(float $scale): \Generator
{
    $both = [Runtime::Phasync, Runtime::Fpm];
    $beside = static fn(float $bound): array => [new Target('≤', $bound, Runtime::Fpm)];
    yield 'applications/stock' => new Benchmark(
        $both,
        laravel('stock', 100, 4 * $scale),
        [
            new Row('Stock Laravel, 100 at once: CPU per request', Unit::Microseconds, $beside(0.75), isCharted: true),
            new Row('… memory (PSS)', Unit::Mebibytes, $beside(0.4), 'bytes'),
        ],
        runsPerRound: 0.6,
    );
    yield 'applications/booted' => new Benchmark(
        $both,
        laravel('booted', 100, 4 * $scale),
        [
            new Row('The same with the boot kept: CPU per request', Unit::Microseconds, $beside(0.4)),
        ],
        runsPerRound: 0.6,
    );
    $many = [
        'composer' => 'Stock Laravel, 2,000 at once in one worker: memory (PSS)',
        'stock' => "… with Debian's autoloaders in the place of Composer's",
    ];
    foreach ($many as $mode => $title) {
        yield "applications/many-{$mode}" => new Benchmark(
            OURS,
            laravel($mode, 2000, 25),
            [new Row($title, Unit::Mebibytes, [new Target('<', 500)], 'bytes')],
            runsPerRound: 0.2,
        );
    }
    yield 'applications/classic' => new Benchmark(
        HOOKED,
        static fn(Runtime $it) => application($it, $it === Runtime::Phasync ? 'classic' : 'http')->cost(
            100,
            1.2 * $scale,
        ),
        [new Row('`echo` through `Handler::classic()`: CPU per request', Unit::Microseconds, [new Target(
            '≤',
            1.75,
            Runtime::Swoole,
        )])],
    );
}
