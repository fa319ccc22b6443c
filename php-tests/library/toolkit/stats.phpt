--TEST--
stats() counts coroutines and switches, and tells CPU time from blocked time and from waiting
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function burn(float $seconds): void
{
    for ($used = 0; $used < $seconds; $used += cpu_time(fn() => md5(str_repeat('x', 200_000))));
}
function check(string $what, bool $holds, mixed $figures): void
{
    echo $what, $holds ? '' : ' is wrong: ' . json_encode($figures), "\n";
}

phasync::run(function () {
    $job = fn(string $name, Closure $step) => fn() => phasync::scope(function () use ($step) {
        foreach (range(1, 10) as $_) {
            $step();
            phasync::yield();
        }
    }, $name);
    phasync::all([
        $job('light', fn() => burn(0.002)),
        $job('heavy', fn() => phasync::scope(fn() => burn(0.01))),
        $job('asleep', fn() => phasync::sleep(0.01)),
        // A Fiber that is no coroutine blocks the loop.
        $job('blocking', fn() => (new Fiber(usleep(...)))->start(30_000)),
    ]);
    $stats = phasync::stats();
    $cpu = array_map(fn($scope) => $scope['cpu_seconds'], $stats['scopes']);
    check('the order of scopes', array_slice(array_keys($cpu), 0, 2) === ['heavy', 'light'], $cpu);
    check('CPU time', $cpu['heavy'] > 0.09 && $cpu['light'] > 0.018 && $cpu['asleep'] + $cpu['blocking'] < 0.018, $cpu);
    check('its sum', array_sum($cpu) <= $stats['cpu_seconds'], $stats);
    check('blocked time', $stats['blocked_seconds'] > 0.28 && $stats['blocked_seconds'] < $stats['busy_seconds'] - 0.1, $stats);
    check('lag', $stats['max_lag_seconds'] >= 0.028 && $stats['lag_seconds'] <= $stats['max_lag_seconds'], $stats);
    phasync::sleep(0.3);
    $after = phasync::stats();
    check('idle time', $after['idle_seconds'] - $stats['idle_seconds'] > 2 * ($after['busy_seconds'] - $stats['busy_seconds']), $after);

    $flag = new stdClass();
    phasync::go(fn() => phasync::scope(fn() => phasync::awaitFlag($flag), '7'));
    phasync::go(fn() => phasync::scope(fn() => phasync::awaitFlag($flag), '7'));
    phasync::go(phasync::yield(...));
    $pool = new phasync\Pool(fn() => 1, 2, name: 'numbers');
    $stats = $pool->with(phasync::stats(...));
    echo json_encode([$stats['coroutines'], $stats['scopes']['7']['open'], $stats['scopes']['heavy']['open'], $stats['pools']]), "\n";
    phasync::raiseFlag($flag);

    foreach (range(1, 2000) as $number) {
        phasync::scope(fn() => 1, "job $number");
    }
    $scopes = phasync::stats()['scopes'];
    check('a bounded number of names', count($scopes) <= 512 && isset($scopes['heavy']), count($scopes));
});

// The same count whether or not turns are timed, which they are from the first call on.
echo run_php('foreach ([1, 2] as $_) {
    phasync::run(function () { for ($i = 0; $i < 1000; $i++) phasync::yield(); });
    echo phasync::stats()["switches"], " ";
}')[0], "\n";
?>
--EXPECT--
the order of scopes
CPU time
its sum
blocked time
lag
idle time
[{"running":1,"ready":1,"waiting":2,"preempted":0},2,0,{"numbers":{"size":2,"idle":0,"lent":1,"waiting":0,"loans":1,"made":1,"discarded":0,"expired":0,"timeouts":0,"wait_seconds":0}}]
a bounded number of names
1001 2002
