--TEST--
Hogs share the CPU with the rest, finish in order of age, and delay a light coroutine by two slices at most
--INI--
phasync.preempt_interval=0
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

// Slices are counted and not timed, so a noisy machine changes nothing.
phasync\Internal\Loop::$current->rounds->dispatcher->slice = 300_000;
$slices = 0;

function burn(int $nanoseconds): void
{
    for ($end = hrtime(true) + $nanoseconds; hrtime(true) < $end;);
}

/** Uses up a slice, as the extension would see it. */
function slice(): void
{
    burn(300_000);
    $GLOBALS['slices']++;
    phasync\Internal\Loop::$current->driver->preempt();
}

function in_scope(Closure $fn): Fiber
{
    return phasync::go(fn() => phasync::scope($fn));
}

/** The most slices that pass during one short sleep, while $work runs. */
function longest_wait(Closure $work): string
{
    $longest = phasync::run(function () use ($work) {
        [$done, $longest] = [false, 0];
        in_scope(function () use (&$done, &$longest) {
            while (!$done) {
                $before = $GLOBALS['slices'];
                phasync::sleep(1e-9);
                $longest = max($longest, $GLOBALS['slices'] - $before);
            }
        });
        phasync::sleep(0.002);
        phasync::await(in_scope($work));
        $done = true;
        return $longest;
    });
    return $longest <= 2 ? "two slices at most\n" : "$longest slices\n";
}

foreach (['a timer' => fn() => phasync::sleep(0.005), 'a yield' => phasync::yield(...)] as $name => $wait) {
    echo "100 hogs after $name: ", longest_wait(function () use ($wait) {
        for ($i = 0; $i < 100; $i++) {
            in_scope(fn() => [$wait(), slice(), slice(), slice()]);
        }
    });
}

phasync::run(function () {
    $order = [];
    for ($i = 0; $i < 20; $i++) {
        in_scope(fn() => [phasync::yield(), slice()]);
    }
    in_scope(function () use (&$order) {
        foreach ([1, 2, 3, 4] as $me) {
            phasync::go(function () use ($me, &$order) {
                for ($turn = 0; $turn < 3; $turn++) {
                    phasync::yield();
                    $order[] = $me;
                }
            });
        }
    });
    phasync::sleep(0.001);
    while (count($order) < 12) {
        phasync::sleep(0.001);
    }
    echo 'within a scope: ', implode($order), "\n";
});

// A job of five slices arrives for each slice that passes: five times what there is time for.
phasync::run(function () {
    [$jobs, $finished, $ran, $start] = [[], [], [], $GLOBALS['slices']];
    while (($passed = $GLOBALS['slices'] - $start) < 400) {
        while (($me = count($jobs)) <= $passed) {
            $jobs[] = in_scope(function () use ($me, &$finished, &$ran) {
                phasync::yield();
                for ($left = 5; $left > 0; $left--) {
                    $ran[$me] = ($ran[$me] ?? 0) + 1;
                    slice();
                }
                $finished[] = $me;
            });
        }
        phasync::sleep(1e-9);
    }
    array_map(phasync::cancel(...), $jobs);
    echo 'under overload: ', count($finished) >= 8 ? 'jobs finish' : count($finished) . ' finished';
    echo ', the first to run is the first to end: ', json_encode($finished[0] === array_key_first($ran)), "\n";
});

phasync::run(function () {
    $endless = in_scope(function () {
        while (true) {
            slice();
        }
    });
    array_map(phasync::await(...), array_map(fn() => in_scope(fn() => [slice(), slice(), slice()]), range(1, 10)));
    phasync::cancel($endless);
    echo "an endless job starves none\n";
});

phasync::run(function () {
    $old = in_scope(fn() => phasync::yield());
    for ($i = 0; $i < 5; $i++) {
        in_scope(fn() => [phasync::yield(), slice()]);
    }
    for ($start = $GLOBALS['slices']; !$old->isTerminated() && $GLOBALS['slices'] < $start + 500; phasync::yield()) {
        in_scope(fn() => [phasync::yield(), slice()]);
    }
    echo 'hogs that keep coming starve none that is ready: ', json_encode($old->isTerminated()), "\n";
});
show_leftovers();
?>
--EXPECT--
100 hogs after a timer: two slices at most
100 hogs after a yield: two slices at most
within a scope: 123412341234
under overload: jobs finish, the first to run is the first to end: true
an endless job starves none
hogs that keep coming starve none that is ready: true
loop empty
