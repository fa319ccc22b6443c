<?php

/** Runs random programs in each engine, preempted at a very short interval and not at all. */

declare(strict_types=1);

require_once __DIR__ . '/engines.php';
require_once __DIR__ . '/RandomProgram.php';

const PROGRAMS_PER_PROCESS = 50;

function probe(bool $waits = false): object
{
    return (object) ['fuel' => (int) (getenv('FUEL') ?: 2500), 'torn' => 0, 'open' => 0, 'waits' => $waits];
}

/**
 * Prints the digest of a run alone, and of two at once, each in an isolate of its own. Then stops a fourth with an
 * exception from between iterations.
 */
function run_program(Closure $main): int
{
    $probes = [probe(waits: true), probe(waits: true)];
    $switches = 0;
    $alone = (new phasync\Isolate())->run(static fn(): int => $main(probe()));
    $digests = phasync::run(static function () use ($main, $probes, &$switches): array {
        $start = static fn(object $probe): Fiber => phasync::go(static fn(): int => (new phasync\Isolate())->run(
            static fn(): int => $main($probe),
        ));
        $runs = array_map($start, $probes);
        for (; !$runs[0]->isTerminated() || !$runs[1]->isTerminated(); phasync::sleep(1e-6)) {
            echo ($probes[0]->torn + $probes[1]->torn) === 0 ? '' : 'torn ';
            (++$switches % 64) === 0 && gc_collect_cycles();
        }
        return array_map(phasync::await(...), $runs);
    });
    $probe = probe();
    try {
        phasync::run(static fn() => phasync::await(phasync::go((new phasync\Isolate())->run(...), [
            static fn() => [
                ob_start(static fn(): string => ''),
                $main($probe),
            ],
        ])), [], 1e-4);
    } catch (phasync\TimeoutException) {
        gc_collect_cycles();
    }
    echo implode(' ', [$alone, ...$digests]), " {$probe->torn} {$probe->open}\n";
    return $switches;
}

/** @return array{list<string>, int} a line for each program, and how often they were switched */
function run_batch(string $folder, array $seeds, string ...$options): array
{
    $code = "require '" . __FILE__ . "'; \$switches = 0;";
    foreach ($seeds as $seed) {
        $code .= "require '{$folder}/{$seed}.php'; \$switches += run_program(p{$seed}\\main(...));";
    }
    $lines = explode(
        "\n",
        run_php("{$code} echo \$switches;", '-d', 'error_reporting=' . (E_ALL & ~E_DEPRECATED), ...$options)[0],
    );
    $switches = (int) array_pop($lines);
    return [$lines, $switches];
}

/**
 * Whether PHP's tracing JIT, without the extension, gives this program different results depending
 * on which paths it happens to trace. About one program in 2,000 shows such a fault on PHP 8.2.
 */
function is_miscompiled_by_php(string $program): bool
{
    $file = "{$program}.alone";
    $run = static fn(bool $waits): string => 'echo main(' . var_export(probe($waits), true) . ');';
    file_put_contents($file, implode("\n", [
        file_get_contents($program),
        'require ' . var_export(__DIR__ . '/setup.php', true) . ';',
        str_repeat($run(false), 3),
        // A run that waits takes other paths, and the library waits without the extension too.
        str_repeat("\\phasync::run(static function () { {$run(true)} });", 2),
    ]));
    $results = [];
    for ($hot = 1; $hot < 250 && count($results) < 2; ++$hot) {
        $thresholds = [
            'opcache.jit_hot_loop=' . (1 + ($hot % 70)),
            "opcache.jit_hot_func={$hot}",
            'opcache.jit_hot_return=' . (1 + ($hot % 11)),
            'opcache.jit_hot_side_exit=' . (1 + ($hot % 9)),
            'error_reporting=0',
        ];
        $options = [
            ...engines()['tracing JIT'],
            '-d',
            'opcache.file_update_protection=0',
            ...explode(' ', '-d ' . implode(' -d ', $thresholds)),
        ];
        $results[shell_exec(implode(' ', array_map(escapeshellarg(...), [PHP_BINARY, ...$options, $file])))] = true;
    }
    return count($results) > 1;
}

/**
 * Prints each program whose results differ. $miscompiled gets those that PHP gets wrong by itself.
 *
 * @param list<int> $programs their seeds
 * @return array<string, int> how often the programs were switched in each engine
 */
function compare_programs(array $programs, array &$miscompiled = [], ?array $engines = null): array
{
    $engines ??= engines();
    $folder = sys_get_temp_dir() . '/phasync-programs-' . getmypid();
    mkdir($folder);
    $switches = array_fill_keys(array_keys($engines), 0);
    foreach (array_chunk($programs, PROGRAMS_PER_PROCESS) as $seeds) {
        foreach ($seeds as $seed) {
            file_put_contents("{$folder}/{$seed}.php", (new RandomProgram($seed))->source());
        }
        foreach ($engines as $engine => $options) {
            [$expected] = run_batch($folder, $seeds, ...$options, ...['-d', 'phasync.preempt_interval=0']);
            [$actual, $made] = run_batch($folder, $seeds, ...$options, ...['-d', 'phasync.preempt_interval=0.00003']);
            $switches[$engine] += $made;
            foreach ($seeds as $line => $seed) {
                [$wanted, $got] = [$expected[$line] ?? 'nothing', $actual[$line] ?? 'nothing'];
                if ($got === $wanted && preg_match('/^(-?\d+) \1 \1 0 0$/', $got) === 1) {
                    continue;
                }
                if ($engine === 'tracing JIT' && is_miscompiled_by_php("{$folder}/{$seed}.php")) {
                    $miscompiled[] = $seed;
                    continue;
                }
                echo "seed {$seed}, {$engine}: '{$got}' when preempted, '{$wanted}' when not\n";
                break;
            }
        }
        array_map(unlink(...), glob("{$folder}/*"));
    }
    rmdir($folder);
    return $switches;
}
