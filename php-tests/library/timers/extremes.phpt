--TEST--
Huge timeouts do not overflow or spin, and a 100 µs sleep is neither early nor rounded up
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    foreach ([PHP_FLOAT_MAX, INF, 1e18, 86400 * 365 * 300.0, 86400 * 365 * 3.0] as $long) {
        [$near, $far] = socket_pair();
        $sleeper = phasync::go(fn() => phasync::sleep($long));
        // Another process ends the wait, so the loop blocks with the long timeout alone.
        $child = proc_open(['sh', '-c', 'sleep 0.15; echo'], [1 => $far], $pipes);
        $cpu = cpu_time(fn() => phasync::run(fn() => phasync::readable($near, $long), timeout: $long));
        echo $sleeper->isTerminated() ? 'early' : 'waits', $cpu < 0.05 ? " idly\n" : " busily\n";
        phasync::cancel($sleeper);
        proc_close($child);
    }
    phasync::yield();
    echo cpu_time(fn() => phasync::sleep(0.3)) < 0.1 ? "sleeps on a timer alone\n" : "spins\n";

    foreach (['no stream', 'an idle stream'] as $beside) {
        $switches = getrusage()['ru_nvcsw'];
        $best = INF;
        for ($i = 0; $i < 300; $i++) {
            $start = hrtime(true);
            phasync::sleep(0.0001);
            $best = min($best, hrtime(true) - $start);
        }
        echo "$beside: ", $best >= 100_000 && $best < 900_000 ? 'on time' : "$best ns";
        echo getrusage()['ru_nvcsw'] - $switches > 100 ? ", asleep\n" : ", spinning\n";
        [$idle, $peer] = $pairs[] = socket_pair();
        $readers[] = phasync::go(fn() => phasync::readable($idle));
    }
    array_map(phasync::cancel(...), $readers);
    show_error(fn() => phasync::sleep(-1));
    show_error(fn() => phasync::sleep(NAN));
});
show_leftovers();
?>
--EXPECT--
waits idly
waits idly
waits idly
waits idly
waits idly
sleeps on a timer alone
no stream: on time, asleep
an idle stream: on time, asleep
ValueError: Argument $seconds must be a number of seconds that is 0 or more
ValueError: Argument $seconds must be a number of seconds that is 0 or more
loop empty
