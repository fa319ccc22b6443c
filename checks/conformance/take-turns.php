<?php

/** As auto_prepend_file: begins at the same moment as the other test of the pair, and gives way to that at each output. */

declare(strict_types=1);

namespace phasync\conformance;

function give_way(string $output): string
{
    usleep(1);
    return $output;
}

function await_start(): void
{
    $left = (int) getenv('HTTP_X_START') - hrtime(true);
    if ($left > 0) {
        header('X-On-Time: 1');
        usleep(intdiv($left, 1000));
    }
}

// What the server and earlier pages have left would be counted as the test's.
gc_collect_cycles();
await_start();
ob_start(__NAMESPACE__ . '\give_way', 1);
