<?php

/**
 * Runs the benchmarks and prints a table for each part. A part that has run whole also rewrites its figures in docs/.
 *
 *   --part=NAME        applications, server or loop
 *   --only=PATTERN     the benchmarks whose name matches, such as http or micro/(go|channel)
 *   --rounds=N         instead of 5
 *   --columns=A,B      of phasync, swoole, workerman, fpm, preload, revolt, fibers, node, go and c
 *   --smoke            a hundredth of the work: checks the programs, and its figures mean nothing
 */

declare(strict_types=1);

namespace bench;

/** For each part of the docs, a pattern for the names of its benchmarks. */
const PARTS = [
    'applications' => '^(applications|neighbours|jobs)/',
    'server' => '^(serve|workloads)/',
    'loop' => '^(?!(applications|neighbours|jobs|serve|workloads)/)',
];

spl_autoload_register(static fn(string $class) => require __DIR__ . '/harness/' . explode('\\', $class)[1] . '.php');
require __DIR__ . '/benchmarks.php';
require __DIR__ . '/serve.php';
require __DIR__ . '/workloads.php';
require __DIR__ . '/applications.php';
require __DIR__ . '/symfony.php';
require __DIR__ . '/neighbours.php';
require __DIR__ . '/jobs.php';

function fail(string $message): never
{
    fwrite(STDERR, "{$message}\n");
    exit(1);
}

function options(array $arguments): array
{
    $options = [];
    foreach ($arguments as $argument) {
        if (
            preg_match(
                '/^--(?|(only|columns)=(.+)|(part)=(applications|server|loop)|(rounds)=([1-9]\d*)|(smoke)())$/D',
                $argument,
                $match,
            ) !== 1
        ) {
            fail(
                "Bad option {$argument}. Usage: run.php [--part=NAME] [--only=PATTERN] [--rounds=N] [--columns=A,B] [--smoke]",
            );
        }
        $options[$match[1]] = $match[2];
    }
    return $options;
}

/** @return list<Runtime> */
function columns(?string $names): array
{
    if ($names === null) {
        return array_values(array_filter(Runtime::cases(), static fn(Runtime $runtime) => $runtime->isInstalled()));
    }
    $named = static fn(string $name): Runtime => Runtime::tryFrom($name)?->isInstalled()
        ? Runtime::from($name)
        : fail("No column {$name}. There are: " . implode(', ', array_column(columns(null), 'value')));
    return array_map($named, explode(',', $names));
}

/** @return array<string, Benchmark> */
function select(string $pattern, float $scale): array
{
    $all = iterator_to_array(benchmarks($scale));
    $names = @preg_grep("~{$pattern}~", array_keys($all)) ?: fail(
        "No benchmark matches {$pattern}. There are: " . implode(', ', array_keys($all)),
    );
    return array_intersect_key($all, array_flip($names));
}

/** @param list<Runtime> $columns */
function setting(array $columns): string
{
    $parts = [Machine::describe()];
    foreach ($columns as $runtime) {
        $version = $runtime->version();
        $parts[] = $version === null ? null : "{$runtime->title()} {$version}";
    }
    return implode(', ', array_filter($parts)) . '.';
}

$options = options(\array_slice($argv, 1));
$columns = columns($options['columns'] ?? null);
$rounds = (int) ($options['rounds'] ?? 5);
$selected = select($options['only'] ?? '', isset($options['smoke']) ? 0.01 : 1.0);
Machine::raiseFileLimit();

$hasFailed = false;
foreach (isset($options['part']) ? [$options['part'] => PARTS[$options['part']]] : PARTS as $part => $pattern) {
    $rows = [];
    foreach (preg_grep("~{$pattern}~", array_keys($selected)) as $name) {
        $start = hrtime(true);
        $selected[$name]->run($columns, $rounds);
        fprintf(STDERR, "%s: %.1f s\n", $name, (hrtime(true) - $start) / 1e9);
        $rows = [...$rows, ...$selected[$name]->rows];
    }
    if ($rows === []) {
        continue;
    }
    $failed = array_merge(...array_column($rows, 'failed'));
    $tried = [...$failed, ...array_keys(array_merge(...array_column($rows, 'figures')))];
    $shown = array_values(array_filter($columns, static fn(Runtime $it) => \in_array($it->value, $tried, true)));
    $setting = "Rounds: {$rounds}. " . setting($shown);
    echo Table::of($rows, $shown), "\n{$setting}\n";
    if ($failed !== []) {
        $hasFailed = true;
    } elseif (array_diff_key($options, ['rounds' => true, 'part' => true]) === []) {
        Docs::publish($part, $rows, $shown, $setting);
    }
}
if ($hasFailed) {
    fail('Some programs failed.');
}
