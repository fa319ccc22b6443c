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
[$names, $miscompiled, $failed] = [array_keys(engines()), [], 0];
for ($done = 0; $done < $count; $done += ROUND) {
    $engine = $names[intdiv($done, ROUND) % count($names)];
    $size = min(ROUND, $count - $done);
    ob_start();
    $switches = compare_programs($first + $done, $size, $miscompiled, [$engine => engines()[$engine]]);
    $failed += substr_count((string) ob_get_flush(), "\n");
    echo "{$size} from seed ", $first + $done, ", {$engine}: {$switches[$engine]} switches\n";
}
echo 'Miscompiled by PHP without the extension: ', implode(' ', $miscompiled) ?: 'none', "\n";
echo 'random programs: ', $count - $failed - count($miscompiled), " passed, {$failed} failed\n";
exit((int) ($failed > 0));
