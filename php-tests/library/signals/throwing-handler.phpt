--TEST--
An exception from an asynchronous handler loses no wake-up, wherever in the loop it lands
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

class Alarm extends Exception {}

$parent = getmypid();
$armed = false;
pcntl_signal(SIGUSR1, $handler = function () use (&$armed) {
    if ($armed) {
        $armed = false;
        throw new Alarm();
    }
});
pcntl_async_signals(true);
if (($sender = pcntl_fork()) === 0) {
    for ($end = time() + 120; time() < $end && posix_kill($parent, SIGUSR1); usleep(100));
    posix_kill(getmypid(), SIGKILL);
}

$lock = new phasync\Semaphore();
$problems = [];
for ($round = 0; $round < 400; $round++) {
    $fibers = [];
    try {
        phasync::run(function () use (&$armed, &$fibers, $lock) {
            phasync::channel($read, $write);
            $flag = new stdClass();
            $steps = [
                fn() => $write->write(1),
                fn() => $read->read(),
                fn() => $lock->with(phasync::yield(...), 5),
                fn() => $lock->with(phasync::yield(...), 5),
                fn() => phasync::awaitFlag($flag),
                fn() => [phasync::raiseFlag($flag), phasync::yield()],
                fn() => phasync::await(phasync::go(fn() => phasync::scope(phasync::yield(...)))),
                fn() => phasync::await(phasync::task((fn() => yield)())),
            ];
            foreach ($steps as $step) {
                phasync::go(function () use ($step, &$fibers) {
                    $fibers[] = WeakReference::create(Fiber::getCurrent());
                    while (true) {
                        $step();
                    }
                });
            }
            $armed = true;
        }, timeout: 10);
    } catch (Throwable $error) {
        for (; $error !== null; $error = $error->getPrevious()) {
            $problems[$error::class] = true;
        }
    }
    foreach ($fibers as $fiber) {
        $problems += $fiber->get()?->isTerminated() === false ? ['a coroutine never ended' => true] : [];
    }
    if (array_keys($problems) !== ['Alarm']) {
        break;
    }
}
posix_kill($sender, SIGKILL);
pcntl_waitpid($sender, $status);
echo implode(', ', array_keys($problems)), "\n";
var_dump(pcntl_signal_get_handler(SIGUSR1) === $handler);
show_leftovers();
?>
--EXPECT--
Alarm
bool(true)
loop empty
