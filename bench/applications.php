<?php

// The benchmarks of unchanged applications, beside PHP-FPM.

declare(strict_types=1);

namespace bench;

function laravel(string $mode, string $size, int $connections, float $seconds): \Closure
{
    return static function (Runtime $runtime) use ($mode, $size, $connections, $seconds): array {
        $arguments = [
            $runtime === Runtime::Phasync ? $mode : $runtime->value,
            $size,
            $connections,
            (int) ceil($seconds),
        ];
        return Runtime::Fibers->measure('./laravel', $arguments);
    };
}

/** Runs a case of programs/pages.php, after $before. */
function pages(array $arguments, string ...$before): array
{
    $output = (new Process([...$before, ...Runtime::Fibers->command('./pages'), ...$arguments]))->finish();
    return json_decode($output, associative: true) ?? throw new \RuntimeException("Not figures: {$output}");
}

function applications(float $scale): \Generator
{
    $both = [Runtime::Phasync, Runtime::Fpm];
    $beside = static fn(float $bound): array => [new Target('≤', $bound, Runtime::Fpm)];
    foreach (['WordPress' => 64, 'MediaWiki' => 64, 'DokuWiki' => 320, 'Adminer' => 1600] as $title => $count) {
        $name = strtolower($title);
        yield "applications/{$name}" => new Benchmark(
            $both,
            static fn(Runtime $it) => pages([
                'application',
                $it->value,
                $name,
                (int) ceil($count * $scale),
            ], __DIR__ . '/../scripts/with-servers'),
            [
                new Row("{$title}, 1 at once", Unit::Microseconds, $beside(1), 'realm 1'),
                new Row("{$title}, 16 at once", Unit::Microseconds, $beside(1), 'realm 16', isMain: true),
                new Row("{$title}, 1 at once, `--isolation=process`", Unit::Microseconds, $beside(1.15), 'process 1'),
                new Row("{$title}, 16 at once, `--isolation=process`", Unit::Microseconds, $beside(1.15), 'process 16'),
            ],
            runsPerRound: 0.6,
        );
    }
    yield 'applications/word' => new Benchmark(
        $both,
        static fn(Runtime $it) => pages(['word', $it->value, (int) (20_000 * $scale)]),
        [new Row('A page that echoes one word, with nginx counted', Unit::Microseconds, $beside(0.5), isMain: true)],
    );
    yield 'applications/switch' => new Benchmark(
        OURS,
        static fn() => pages(['switches', 500_000]),
        [
            new Row('Switch between two pages: what realms add', Unit::Nanoseconds, [new Target('<', 300)], 'empty'),
            new Row(
                'Switch between two pages that have booted Laravel',
                Unit::Nanoseconds,
                [new Target('<', 300)],
                'laravel',
            ),
        ],
        runsPerRound: 0.6,
    );
    yield 'applications/growth' => new Benchmark(
        OURS,
        static fn() => pages(['growth', (int) (100_000 * $scale)]),
        [new Row(
            '100,000 pages with `eval()` and an uncached file: growth',
            Unit::Kibibytes,
            [new Target('<', 1024)],
            'bytes',
        )],
        runsPerRound: 0.2,
    );
    $sizes = [
        'stock' => ['Laravel', 0.5],
        'large' => ['Large Laravel', 0.3],
        'eloquent' => ['Laravel with PostgreSQL', 0.3],
    ];
    foreach ($sizes as $size => [$title, $bound]) {
        foreach ([4, 100] as $count) {
            $hasSwoole = $count === 4 && $size !== 'eloquent';
            $rows = [new Row(
                "{$title}, {$count} at once",
                Unit::Microseconds,
                [...$beside($bound), ...($hasSwoole ? [new Target('≤', 1.1, Runtime::Swoole)] : [])],
                isCharted: $count === 100,
                isMain: true,
            )];
            yield "applications/{$size}-{$count}" => new Benchmark(
                [...$both, Runtime::Preloading, ...($hasSwoole ? [Runtime::Swoole] : [])],
                laravel('serve', $size, $count, 4 * $scale),
                $count === 100
                    ? [...$rows, new Row("{$title}, 100 at once: memory (PSS)", Unit::Mebibytes, $beside(0.6), 'bytes')]
                    : $rows,
                runsPerRound: 0.6,
            );
        }
    }
    yield 'applications/booted' => new Benchmark(
        $both,
        laravel('booted', 'stock', 100, 4 * $scale),
        [
            new Row('Laravel, 100 at once, through `Handler::booted()`', Unit::Microseconds, $beside(0.4)),
        ],
        runsPerRound: 0.6,
    );
    $many = [
        'stock' => '2,000 waiting Laravels in one worker: memory (PSS), each',
        'debian' => "2,000 waiting Laravels with Debian's autoloaders: memory (PSS), each",
    ];
    foreach ($many as $mode => $title) {
        yield "applications/many-{$mode}" => new Benchmark(
            OURS,
            laravel('serve', $mode, 2000, 45),
            [new Row($title, Unit::Kibibytes, [new Target('<', 450)], 'each')],
            runsPerRound: 0.2,
        );
    }
    yield 'applications/classic' => new Benchmark(
        HOOKED,
        static fn(Runtime $it) => application($it, $it === Runtime::Phasync ? 'classic' : 'http')->cost(
            100,
            1.2 * $scale,
        ),
        [new Row('A small script through `Handler::classic()`', Unit::Microseconds, [new Target(
            '≤',
            2,
            Runtime::Swoole,
        )])],
    );
}
