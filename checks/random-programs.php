<?php

/**
 * Runs many random programs, each in one of the four engines and for an eighth as long as the test runs its own.
 *
 *   php checks/random-programs.php FIRST_SEED COUNT
 */

declare(strict_types=1);

const ROUND = 1000;

const FUEL = 300;

putenv('PHASYNC_TEST_SETTINGS=-d extension=' . (getenv('MODULE') ?: __DIR__ . '/../modules/phasync.so'));
putenv('FUEL=' . FUEL);
require __DIR__ . '/../php-tests/support/random-programs.php';

[$first, $count] = [(int) ($argv[1] ?? 0), (int) ($argv[2] ?? 0)];
if ($first < 1 || $count < 1) {
    fwrite(STDERR, "Usage: random-programs.php FIRST_SEED COUNT\n");
    exit(2);
}
$leftOut = array_filter(file(__DIR__ . '/random-programs.txt', FILE_IGNORE_NEW_LINES), is_numeric(...));
[$names, $miscompiled, $run, $failed] = [array_keys(engines()), [], 0, 0];
for ($done = 0; $done < $count; $done += ROUND) {
    $engine = $names[intdiv($done, ROUND) % count($names)];
    $seeds = array_values(array_diff(range($first + $done, $first + min($done + ROUND, $count) - 1), $leftOut));
    $run += count($seeds);
    ob_start();
    $switches = compare_programs($seeds, $miscompiled, [$engine => engines()[$engine]]);
    $failed += substr_count((string) ob_get_flush(), "\n");
    echo count($seeds), ' from seed ', $first + $done, ", {$engine}: {$switches[$engine]} switches\n";
}
echo 'Miscompiled by PHP without the extension: ', implode(' ', $miscompiled) ?: 'none', "\n";
echo 'random programs: ', $run - $failed - count($miscompiled), " passed, {$failed} failed\n";
exit((int) ($failed > 0));
