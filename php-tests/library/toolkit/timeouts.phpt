--TEST--
A TimeoutException says what was waited for, where, and in which scope
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::channel($read, $write);
show_error(fn() => phasync::scope(fn() => $read->read(0), 'import'));
show_error(fn() => phasync::scope(fn() => phasync::scope(fn() => $write->write(1, 0)), "outer\n"));
show_error(fn() => phasync::scope(function () use ($read) {
    phasync::run(function () use ($read) {
        phasync::await(phasync::go(fn() => phasync::scope(
            fn() => $read->read(), name: 'inner')));
    }, timeout: 0.001);
}, 'outer'));
show_error(fn() => phasync::scope(fn() => phasync::task((function () {
    $pair = socket_pair();
    yield phasync\Op::readable($pair[0], 0.001); })()) && true, 'a task')); // PHP 8.2 gives the line of what follows a yield.
?>
--EXPECTF--
phasync\TimeoutException: Timed out waiting for a channel read at %stimeouts.php:5, in scope "import"
phasync\TimeoutException: Timed out waiting for a channel write at %stimeouts.php:6, in scope "outer\n"
phasync\TimeoutException: Timed out waiting for run() to end at %stimeouts.php:8, in scope "outer". It was waiting for a channel read at %stimeouts.php:10, in scope "inner", and had 1 more under way
phasync\TimeoutException: Timed out waiting for a stream at %stimeouts.php:15, in scope "a task"
