--TEST--
Every timeout takes null for none
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    $loop = phasync::getLoop();
    [$near, $far] = socket_pair();
    [$flag, $slot, $group] = [new stdClass(), $loop->getSlot(), phasync::waitGroup()];
    [$lock, $pool] = [new phasync\Semaphore(), new phasync\Pool(fn() => 1, 1)];
    $group->add();
    $holder = phasync::go(fn() => $lock->with(fn() => $pool->with(fn() => phasync::sleep(0.002))));
    $waits = array_map(fn($wait) => phasync::go($wait), [
        fn() => phasync::await($holder, null),
        fn() => phasync::select([$holder], null),
        fn() => phasync::awaitFlag($flag, null),
        fn() => $loop->park($slot, null),
        fn() => $group->await(null),
        fn() => $lock->with(fn() => 1, null),
        fn() => $pool->with(fn() => 1, null),
        fn() => $loop->getPoller()->readable($near, null),
        fn() => $loop->getPoller()->writable($near, null),
    ]);
    phasync::await($holder);
    phasync::raiseFlag($flag);
    $loop->unpark($slot);
    $group->done();
    fwrite($far, 'x');
    echo count(array_map(phasync::await(...), $waits)), " waits ended\n";
}, timeout: null);
show_leftovers();
?>
--EXPECT--
9 waits ended
loop empty
