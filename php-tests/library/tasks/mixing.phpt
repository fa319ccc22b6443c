--TEST--
A task borrows a stack for a Fiber-style wait, and fails as a Fiber does
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

use phasync\Op;

phasync::run(function () {
    phasync::channel($read, $write);
    $tasks = array_map(fn() => phasync::task((function () use ($read) {
        $first = $read->read();
        yield;
        return $first + phasync::run(fn() => phasync::await(phasync::go(fn() => $read->read())));
    })()), range(1, 20));
    array_map($write->write(...), range(1, 40));
    echo array_sum(array_map(phasync::await(...), $tasks)), "\n";

    $blocked = phasync::task((fn() => yield $read->read())());
    phasync::cancel($blocked);
    show_error(fn() => phasync::await($blocked));

    $self = phasync::task((function () use (&$self) {
        yield;
        yield Op::await($self);
    })());
    show_error(fn() => phasync::await($self));
});

$failing = function (string $message) {
    yield;
    throw new DomainException($message);
};
show_error(fn() => phasync::run(function () use ($failing) {
    phasync::task($failing('no handle'));
    phasync::sleep(INF);
}));
show_error(fn() => phasync::run(function () use ($failing) {
    $task = phasync::task($failing('handle dropped later'));
    phasync::sleep(0.001);
    unset($task);
    phasync::sleep(INF);
}));
show_error(fn() => phasync::run(fn() => phasync::task((function () use ($failing) {
    yield Op::spawn($failing('spawned'));
    yield Op::sleep(INF);
})())));
show_leftovers();
?>
--EXPECT--
820
phasync\CancelledException: The coroutine was cancelled
LogicException: A coroutine cannot await itself: await it from another one, or return
DomainException: no handle
DomainException: handle dropped later
DomainException: spawned
loop empty
