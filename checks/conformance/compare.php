<?php

/**
 * Judges the three runs. A test differs if it passes natively and not in a mode, or crashes only there.
 *
 *   php compare.php WORK        the verdict
 *   php compare.php WORK MODE   the tests that deserve a second run
 */

declare(strict_types=1);

/** @return array<string, string> by test: PASSED, FAILED, SKIPPED, CRASHED and so on */
function results(string $folder): array
{
    $results = [];
    foreach (array_filter(["{$folder}/tests.results", "{$folder}/again.results"], is_file(...)) as $file) {
        foreach (file($file, FILE_IGNORE_NEW_LINES) as $line) {
            [$status, $path] = explode("\t", $line);
            $test = str_replace("{$folder}/", '', $path);
            $output = "{$folder}/" . substr($test, 0, -4) . 'out';
            $crashed = is_file($output) && preg_match('/^Termsig=(4|6|7|11)$/m', file_get_contents($output)) === 1;
            // The runner tries some tests twice, and warns if only the second try passes.
            $results[$test] = $crashed ? 'CRASHED' : strtr($status, ['WARNED' => 'PASSED']);
        }
    }
    return $results;
}

/** @return array<string, string> */
function differences(array $native, array $other): array
{
    $differences = [];
    foreach ($native as $test => $status) {
        $result = $other[$test] ?? 'MISSING';
        if ($result !== $status && ($status === 'PASSED' || $result === 'CRASHED')) {
            $differences[$test] = $result;
        }
    }
    return $differences;
}

/** Leaves out those that are listed with a reason. Nothing excuses a crash, or a difference when merely loaded. */
function unexplained(array $differences, string $mode): array
{
    $lines = file(__DIR__ . '/known-differences.txt', FILE_IGNORE_NEW_LINES);
    $known = $mode === 'coroutine' ? array_flip($lines) : [];
    $isNew = static fn(string $result, string $test): bool => $result === 'CRASHED' || !isset($known[$test]);
    return array_filter($differences, $isNew, ARRAY_FILTER_USE_BOTH);
}

$work = $argv[1];
$native = results("{$work}/native");
if ($argc > 2) {
    $new = unexplained(differences($native, results("{$work}/{$argv[2]}")), $argv[2]);
    echo implode("\n", array_keys(array_diff($new, ['CRASHED'])));
    exit();
}

$judged = count(array_keys($native, 'PASSED', true));
$failures = (int) ($judged < 2 || $native['canary.phpt'] !== 'PASSED');
echo 'Natively ', $judged, ' of ', count($native), " tests pass.\n";
foreach (['loaded', 'coroutine'] as $mode) {
    $differences = differences($native, results("{$work}/{$mode}"));
    $new = unexplained($differences, $mode);
    foreach ($new as $test => $result) {
        $diff = "{$work}/{$mode}/" . substr($test, 0, -4) . 'diff';
        $lines = array_slice(is_file($diff) ? file($diff) : [], 0, 12);
        echo "{$result} ({$mode}) {$test}\n", preg_replace('/^(.{160}).+/m', '$1', implode('', $lines)), "\n";
    }
    [$same, $known] = [$judged - count($differences), count($differences) - count($new)];
    echo "conformance ({$mode}, {$known} known differences): {$same} passed, ", count($new), " failed\n";
    $failures += count($new);
}
exit((int) ($failures > 0));
