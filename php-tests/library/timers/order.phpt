--TEST--
Timers fire in order of deadline, never early, and a busy coroutine does not starve them
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    // Each deadline lies between two readings of the clock, whatever else the machine does.
    mt_srand(1);
    $fired = [];
    $bounds = [];
    phasync::run(function () use (&$fired, &$bounds) {
        for ($n = 0; $n < 300; $n++) {
            $delay = mt_rand(1, 5) * 4_000_000;
            $earliest = hrtime(true) + $delay;
            $sleeper = phasync::go(function () use ($n, $delay, &$fired) {
                phasync::sleep($delay / 1e9);
                $fired[$n] = hrtime(true);
            });
            $bounds[$n] = [$earliest, hrtime(true) + $delay];
            if ($n % 3 === 0) {
                phasync::cancel($sleeper);
            }
        }
    });
    $passed = 0;
    $wrong = 0;
    foreach ($fired as $n => $time) {
        $wrong += (int) ($time < $bounds[$n][0] || $bounds[$n][1] < $passed);
        $passed = max($passed, $bounds[$n][0]);
    }
    echo count($fired), " fired, $wrong early or out of order\n";

    $busy = phasync::go(function () {
        while (true) {
            phasync::sleep(0);
        }
    });
    [$near, $far] = socket_pair();
    phasync::go(function () use ($far) {
        phasync::sleep(0.002);
        fwrite($far, "timer and stream served\n");
    });
    echo fgets(phasync::readable($near));
    phasync::cancel($busy);
});
show_leftovers();
?>
--EXPECT--
200 fired, 0 early or out of order
timer and stream served
loop empty
