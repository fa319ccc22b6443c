--TEST--
Memory stays flat over a million waits that end before their timeout
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function growth(int $times, Closure $step): string
{
    for ($i = 0; $i < 100; $i++) {
        $step();
    }
    $before = memory_get_usage();
    for ($i = 0; $i < $times; $i++) {
        $step();
    }
    $grown = memory_get_usage() - $before;
    return $grown < 65536 ? "flat\n" : "grew by $grown bytes\n";
}

gc_disable(); // A cycle for each wait would be a leak until the collector ran.
phasync::run(function () {
    $flag = new stdClass();
    $raiser = phasync::go(function () use ($flag) {
        while (true) {
            phasync::raiseFlag($flag);
            phasync::yield();
        }
    });
    [$near, $far] = socket_pair();
    $wait = fn() => phasync::awaitFlag($flag, 3600);
    echo growth(1_000_000, $wait);
    echo growth(10_000, fn() => phasync::writable($near, 3600));
    echo growth(10_000, fn() => phasync::await(phasync::go($wait), 3600));
    echo growth(10_000, fn() => phasync::run($wait, timeout: 3600));
    echo growth(10_000, fn() => phasync::select([$raiser, $near, phasync::go($wait)], 3600));
    echo phasync::shield(fn() => growth(10_000, fn() => phasync::await(phasync::go($wait))));
    phasync::cancel($raiser);
});
show_leftovers();
?>
--EXPECT--
flat
flat
flat
flat
flat
flat
loop empty
