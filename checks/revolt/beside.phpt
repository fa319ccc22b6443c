--TEST--
Revolt's callbacks and Suspensions beside coroutines
--FILE--
<?php
require __DIR__ . '/../../php-tests/support/setup.php';
require __DIR__ . '/autoload.php';

use Revolt\EventLoop;

function later(float $seconds, mixed $value): mixed
{
    $suspension = EventLoop::getSuspension();
    EventLoop::delay($seconds, fn() => $suspension->resume($value));
    return $suspension->suspend();
}

echo EventLoop::getDriver()::class, "\n", later(0.001, "the main program\n");
phasync::run(function () {
    echo implode(' ', phasync::all([fn() => later(0.002, 'two'), fn() => phasync::scope(fn() => later(0.001, 'coroutines'))])), "\n";
    phasync::channel($read, $write);
    EventLoop::queue(fn() => $write->write(later(0.001, 'a callback') . ' and ' . phasync::await(phasync::go(fn() => later(0, "its child\n")))));
    echo $read->read();

    // The late resume() of a wait that was cancelled must not end the next.
    $cancelled = phasync::go(function () {
        show_error(fn() => later(0.001, "stale\n"));
        echo phasync::shield(fn() => later(0.01, "fresh\n"));
    });
    phasync::cancel($cancelled);
    phasync::await($cancelled);

    [$near, $far] = socket_pair();
    EventLoop::onReadable($near, function ($id, $near) {
        phasync::sleep(0.01);
        echo 'called once for ', fgets($near);
        EventLoop::cancel($id);
    });
    fwrite($far, "a line\n");
    EventLoop::run();
    EventLoop::delay(0.001, function () {
        echo "run() waits for a referenced callback\n";
    });
    EventLoop::queue(fn() => EventLoop::getSuspension()->suspend());
});

$ticks = 0;
EventLoop::unreference($id = EventLoop::repeat(0.001, function () use (&$ticks) {
    $ticks++;
}));
phasync::run(function () use (&$ticks) {
    while ($ticks < 3) {
        phasync::sleep(0.001);
    }
});
echo "and not for one that is unreferenced\n";
EventLoop::cancel($id);

// A request's deadline is not that of the callbacks which it has made.
phasync::run(function () {
    try {
        phasync::run(fn() => [EventLoop::queue(fn() => [phasync::sleep(0.02), print("it outlives its maker\n")]), phasync::sleep(60)], timeout: 0.001);
    } catch (phasync\TimeoutException) {
    }
});
foreach (['a failure' => fn() => throw new DomainException(), 'a timeout' => fn() => phasync::sleep(60)] as $name => $callback) {
    try {
        phasync::run(function () use ($callback, &$id) {
            $id = EventLoop::repeat(60, fn() => null);
            EventLoop::defer($callback);
        }, timeout: $name === 'a timeout' ? 0.01 : 60);
    } catch (EventLoop\UncaughtThrowable | phasync\TimeoutException $error) {
        echo "$name: ", $error::class, "\n";
    }
    EventLoop::cancel($id);
}

// One that is parked while the main program runs goes on at its next wait.
EventLoop::queue(fn() => [phasync::sleep(0.01), print("parked across\n")]);
echo later(0, "main\n"), phasync::run(fn() => later(0, "a run() in between\n"));
EventLoop::run();

phasync::run(function () {
    $id = EventLoop::repeat(0.001, fn() => getmypid() === $GLOBALS['parent'] ? null : exit(1));
    $GLOBALS['parent'] = getmypid();
    echo phasync::fork(fn() => later(0.02, "a child has none of its parent's\n"));
    EventLoop::onSignal(SIGUSR1, function ($own) use ($id) {
        echo "a signal\n";
        array_map(EventLoop::cancel(...), [$own, $id]);
    });
    posix_kill(getmypid(), SIGUSR1);
});
show_leftovers();
?>
--EXPECT--
phasync\Revolt\Driver
the main program
two coroutines
a callback and its child
phasync\CancelledException: The coroutine was cancelled
fresh
called once for a line
run() waits for a referenced callback
and not for one that is unreferenced
it outlives its maker
a failure: Revolt\EventLoop\UncaughtThrowable
a timeout: phasync\TimeoutException
main
a run() in between
parked across
a child has none of its parent's
a signal
loop empty
