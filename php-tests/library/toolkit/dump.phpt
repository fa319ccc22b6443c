--TEST--
dump() lists each coroutine with the user's line; a deadlock throws that text
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

echo phasync::dump();
show_error(fn() => phasync::run(function () {
    phasync::channel($read, $write);
    $reader = phasync::go(fn() => $read->read());
    phasync::go(fn() => phasync::yield());
    phasync::go(fn() => phasync::run(fn() => phasync::go(fn() => phasync::select([$read]))));
    $inner = fn() => yield phasync\Op::await($reader);
    phasync::task((fn() => yield from $inner())());
    phasync::go(fn() => print(phasync::dump()));
    phasync::await($reader);
}));

// Not even a shield keeps a deadlocked run() from ending.
show_error(fn() => phasync::run(fn() => phasync::shield(fn() => phasync::getLoop()->park(phasync::getLoop()->getSlot()))));
show_leftovers();
?>
--EXPECTF--
No coroutines.
coroutine #%d: running (it started another), at %sdump.php:12
coroutine #%d: waiting for a channel read for %f s, at %sdump.php:7
coroutine #%d: ready, at %sdump.php:8
coroutine #%d: waiting for the coroutines of its run() for %f s, at %sdump.php:9
coroutine #%d: waiting for select() for %f s, at %sdump.php:9
task #%d: waiting for another coroutine (await) for %f s, at %sdump.php:10
coroutine #%d: running, at %sdump.php:12
phasync\DeadlockException: Deadlock: every coroutine waits, and nothing can wake one.
coroutine #%d: waiting for another coroutine (await) for %f s, at %sdump.php:13
coroutine #%d: waiting for a channel read for %f s, at %sdump.php:7
coroutine #%d: waiting for the coroutines of its run() for %f s, at %sdump.php:9
coroutine #%d: waiting for select() for %f s, at %sdump.php:9
task #%d: waiting for another coroutine (await) for %f s, at %sdump.php:10

phasync\DeadlockException: Deadlock: every coroutine waits, and nothing can wake one.
coroutine #%d: waiting for a slot for %f s, at %sdump.php:17

loop empty
