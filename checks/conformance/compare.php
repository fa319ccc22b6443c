<?php

/**
 * Judges the runs. A test differs if it passes without the extension and not in a mode, or crashes only there.
 *
 *   php compare.php WORK MODE...        the verdict
 *   php compare.php WORK --again MODE   the tests that deserve a second run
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

/** @return array<string, string> the results without the extension, of the tests that $mode was given */
function baseline(string $work, string $mode): array
{
    $given = array_flip(file("{$work}/{$mode}/tests.txt", FILE_IGNORE_NEW_LINES));
    return array_intersect_key(results($mode === 'request' ? "{$work}/cgi" : "{$work}/native"), $given);
}

/** @return array<string, string> */
function differences(string $work, string $mode): array
{
    [$differences, $other] = [[], results("{$work}/{$mode}")];
    foreach (baseline($work, $mode) as $test => $status) {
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
    $lists = ['loaded' => [], 'isolate' => ['coroutine', 'isolate']][$mode] ?? [$mode];
    $read = static fn(string $list): array => file(__DIR__ . "/known/{$list}.txt", FILE_IGNORE_NEW_LINES);
    $known = array_flip(array_merge(...array_map($read, $lists)));
    $isNew = static fn(string $result, string $test): bool => $result === 'CRASHED' || !isset($known[$test]);
    return array_filter($differences, $isNew, ARRAY_FILTER_USE_BOTH);
}

$work = $argv[1];
if (($argv[2] ?? '') === '--again') {
    echo implode("\n", array_keys(array_diff(unexplained(differences($work, $argv[3]), $argv[3]), ['CRASHED'])));
    exit();
}

$failures = 0;
foreach (array_slice($argv, 2) as $mode) {
    [$baseline, $differences] = [baseline($work, $mode), differences($work, $mode)];
    $judged = count(array_keys($baseline, 'PASSED', true));
    $new = unexplained($differences, $mode);
    foreach ($new as $test => $result) {
        $diff = "{$work}/{$mode}/" . substr($test, 0, -4) . 'diff';
        $lines = array_slice(is_file($diff) ? file($diff) : [], 0, 12);
        echo "{$result} ({$mode}) {$test}\n", preg_replace('/^(.{160}).+/m', '$1', implode('', $lines)), "\n";
    }
    [$same, $known, $all] = [$judged - count($differences), count($differences) - count($new), count($baseline)];
    echo "conformance ({$mode}; {$judged} of {$all} pass without the extension; {$known} known differences): ";
    echo "{$same} passed, ", count($new), " failed\n";
    $failures += count($new) + (int) ($judged < 2 || $baseline['canary.phpt'] !== 'PASSED');
}
exit((int) ($failures > 0));
