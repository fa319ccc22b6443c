<?php

declare(strict_types=1);

require_once __DIR__ . '/setup.php';

/** The options for each way in which PHP can run code. */
function engines(): array
{
    // A loop that is never preempted must not outlive its test.
    $limit = ['-d', 'max_execution_time=30'];
    $cache = static fn(string $jit): array => [
        ...['-d', 'opcache.enable_cli=1', '-d', 'opcache.jit_buffer_size=64M', '-d', "opcache.jit={$jit}"],
        ...$limit,
    ];
    return [
        'interpreter' => ['-d', 'opcache.enable_cli=0', ...$limit],
        'optimiser' => $cache('off'),
        'tracing JIT' => $cache('tracing'),
        'function JIT' => $cache('function'),
    ];
}

/** Runs the code after the calling test's __halt_compiler() in each engine. Prints the output once if all agree. */
function in_each_engine(string $file, int $offset, string ...$options): void
{
    $code = file_get_contents($file, offset: $offset);
    $outputs = [];
    // Valgrind does not see into OPcache's memory, and takes half a minute to start the JIT.
    foreach (array_slice(engines(), 0, under_valgrind() ? 1 : null) as $name => $engine) {
        [$output, $status] = run_php("require_once '" . __FILE__ . "'; {$code}", ...$engine, ...$options);
        $outputs[$output . ($status === 0 ? '' : "exit code {$status}\n")][] = $name;
    }
    foreach ($outputs as $output => $names) {
        echo count($outputs) > 1 ? '[' . implode(', ', $names) . "]\n" : '', $output;
    }
}

/** Runs $fn in a scope of its own, beside one that counts in $beside->turns how often it gets to run. */
function beside_another_scope(Closure $fn): mixed
{
    return phasync::run(static function () use ($fn): mixed {
        $beside = (object) ['turns' => 0];
        $counter = phasync::go(static function () use ($beside): void {
            while (true) {
                phasync::yield();
                ++$beside->turns;
            }
        });
        try {
            return phasync::scope(static fn(): mixed => $fn($beside));
        } finally {
            phasync::cancel($counter);
        }
    });
}

/** Loops for several intervals, and says whether the other scope ran meanwhile. */
function spin(object $beside, float $seconds = 0.02): string
{
    $turns = $beside->turns;
    $end = hrtime(true) + ($seconds * 1e9);
    do {
        $now = hrtime(true);
    } while ($now < $end);
    return $beside->turns === $turns ? 'no switch' : 'switched';
}

/** Loops until the other scope has run: for ever, if preemption does not come. */
function spin_until_switch(object $beside): string
{
    $turns = $beside->turns;
    do {
        $same = $beside->turns === $turns;
    } while ($same);
    return 'switched';
}
