--TEST--
The cycle collector takes no coroutine that is queued or parked
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    [$near, $far] = socket_pair();
    $slot = phasync::getLoop()->getSlot();
    $ended = [];
    $waits = [
        'queued' => fn() => phasync::yield(),
        'slot' => fn() => phasync::getLoop()->park($slot),
        'stream' => fn() => phasync::readable($near),
        'timer' => fn() => phasync::sleep(0.002),
    ];
    phasync::run(function () use ($waits, $slot, $far, &$ended) {
        foreach ($waits as $name => $wait) {
            phasync::go(function () use ($name, $wait, &$ended) {
                $cycle = Fiber::getCurrent();
                $wait();
                $ended[] = $name;
            });
        }
        phasync::task((function () use (&$ended) {
            yield phasync\Op::sleep(0.002);
            $ended[] = 'task';
        })());
        gc_collect_cycles();
        phasync::getLoop()->unpark($slot);
        fwrite($far, 'x');
        gc_collect_cycles();
    });
    sort($ended);
    echo implode(' ', $ended), "\n";
});
?>
--EXPECT--
queued slot stream task timer
