<?php

/**
 * Serves many random sites, each in one of the engines.
 *
 *   php checks/random-sites.php FIRST_SEED COUNT
 */

declare(strict_types=1);

const ROUND = 50;

putenv('PHASYNC_TEST_SETTINGS=-d extension=' . (getenv('MODULE') ?: __DIR__ . '/../modules/phasync.so'));
require __DIR__ . '/../php-tests/support/random-sites.php';

[$first, $count] = [(int) ($argv[1] ?? 0), (int) ($argv[2] ?? 0)];
if ($first < 1 || $count < 1) {
    fwrite(STDERR, "Usage: random-sites.php FIRST_SEED COUNT\n");
    exit(2);
}
[$engines, $passed] = [array_keys(page_engines()), 0];
foreach (array_chunk(range($first, $first + $count - 1), ROUND) as $round => $seeds) {
    $engine = $engines[$round % count($engines)];
    $passed += $agreeing = compare_sites($seeds, [$engine])[$engine];
    echo "{$agreeing} of ", count($seeds), " from seed {$seeds[0]} agree, {$engine}\n";
}
echo "random sites: {$passed} passed, ", $count - $passed, " failed\n";
exit((int) ($passed < $count));
