--TEST--
Slots: park, unpark, timeouts, and a vacant slot
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

$loop = phasync::getLoop();
var_dump($loop::PREEMPT_INTERVAL, $loop->getSlot() !== $loop->getSlot());
phasync::run(function () use ($loop) {
    $slot = $loop->getSlot();
    var_dump($loop->unpark($slot));
    show_error(fn() => $loop->park($slot, 0.001));

    $parked = phasync::go(function () use ($loop, $slot) {
        $loop->park($slot);
        echo "unparked\n";
    });
    show_error(fn() => $loop->park($slot));
    var_dump($loop->unpark($slot), $loop->unpark($slot));
    phasync::await($parked);

    $cancelled = phasync::go(fn() => $loop->park($slot));
    phasync::cancel($cancelled);
    phasync::go(function () use ($loop, $slot) {
        $loop->park($slot);
        echo "the slot of a cancelled wait is free at once\n";
    });
    show_error(fn() => phasync::await($cancelled));
    var_dump($loop->unpark($slot));
    show_error(fn() => $loop->park($slot, NAN));
});
show_leftovers();
?>
--EXPECTF--
float(0.02)
bool(true)
bool(false)
phasync\TimeoutException: Timed out waiting for a slot at %sslots.php:%d
LogicException: A coroutine is already parked on slot %d: take a new one with getSlot()
bool(true)
bool(false)
unparked
phasync\CancelledException: The coroutine was cancelled
bool(true)
ValueError: Argument $timeout must be a number of seconds that is 0 or more
the slot of a cancelled wait is free at once
loop empty
