--TEST--
A task that another has spawned inherits its buffer and its error handler
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

function child(string $name): Generator
{
    yield;
    echo "[$name]";
    trigger_error($name);
}

phasync::run(function () {
    phasync::await(phasync::go(function () {
        set_error_handler(fn ($level, $message) => print "[handled $message]");
        ob_start();
        phasync::await(phasync::task(child('started')));
        phasync::await(phasync::task((function () {
            yield phasync\Op::await(yield phasync\Op::spawn(child('spawned')));
        })()));
        echo 'captured: ' . ob_get_clean();
    }));
});
?>
--EXPECT--
captured: [started][handled started][spawned][handled spawned]
