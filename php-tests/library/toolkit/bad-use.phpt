--TEST--
Bad use says what to do instead, and leaves the loop usable
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

show_error(fn() => phasync::sleep(0.001));
show_error(fn() => phasync::readable(STDIN));
show_error(fn() => phasync::go(fn() => null));
show_error(fn() => phasync::task((fn() => yield)()));
show_error(fn() => phasync::run(fn() => null, timeout: -1));
phasync::run(function () {
    $self = Fiber::getCurrent();
    show_error(fn() => phasync::await($self));
    show_error(fn() => phasync::run(fn() => phasync::await(phasync::go(fn() => phasync::select([$self])))));
    show_error(fn() => phasync::await(new Fiber(fn() => null)));

    $generator = (fn() => yield)();
    $task = phasync::task($generator);
    show_error(fn() => phasync::task($generator));
    phasync::await($task);
    show_error(fn() => phasync::task($generator));
    show_error(fn() => phasync::await(phasync::task((fn() => yield $generator)())));
    show_error(fn() => phasync::await(phasync::task((fn() => yield phasync\Op::spawn($generator))())));
    $recursive = (function () use (&$recursive) {
        yield $recursive;
    })();
    show_error(fn() => phasync::await(phasync::task($recursive)));
    show_error(fn() => phasync\Op::sleep(-1));
    show_error(fn() => phasync\Op::readable('text'));

    show_error(fn() => phasync::channel($read, $write, -1));
    show_error(fn() => new phasync\Semaphore(0));
    show_error(fn() => new phasync\Pool(fn() => null, -1));
    show_error(fn() => clone new phasync\Pool(fn() => null, 1));
    show_error(fn() => phasync::waitGroup()->done());
    show_error(fn() => phasync::waitGroup()->add(-1));
    show_error(fn() => phasync::select([]));
    show_error(fn() => phasync::select(['key' => 1]));
    show_error(fn() => phasync::signal());
    show_error(fn() => phasync::signal(SIGKILL));
    phasync::sleep(0.001);
});
show_leftovers();
?>
--EXPECTF--
LogicException: Cannot wait outside a coroutine: call this inside phasync::run()
LogicException: Cannot wait outside a coroutine: call this inside phasync::run()
LogicException: phasync::go() needs a coroutine to start from: call it inside phasync::run()
LogicException: phasync::task() needs a coroutine to start from: call it inside phasync::run()
ValueError: Argument $timeout must be a number of seconds that is 0 or more
LogicException: A coroutine cannot await itself: await it from another one, or return
LogicException: A coroutine cannot await itself: await it from another one, or return
LogicException: This Fiber is not a coroutine of the loop: start it with phasync::go()
LogicException: This Generator already runs as a task: call its function again for a new one
LogicException: This Generator has finished: call its function again for a new one
LogicException: This Generator has finished: call its function again for a new one
LogicException: This Generator has finished: call its function again for a new one
LogicException: A Generator cannot call itself: call its function again for a new one
ValueError: Argument $seconds must be a number of seconds that is 0 or more
TypeError: Argument $stream must be an open stream, string given
ValueError: Argument $bufferSize must not be negative: use 0 for an unbuffered channel
ValueError: Argument $permits must be at least 1
ValueError: Argument $size must be at least 1
Error: Call to private %Sphasync\Pool::__clone() from %s
LogicException: done() was called more often than add(): call add() before starting the work
ValueError: Argument $n must not be negative: call done() for work that has ended
ValueError: Argument $waitables must not be empty: use phasync::sleep() to wait for a time
TypeError: Argument $waitables[key] must be a Fiber, a Task, an end of a channel or an open stream, int given
ValueError: Name at least one signal, such as SIGTERM
ValueError: Signal 9 cannot be caught: name one such as SIGTERM
loop empty
