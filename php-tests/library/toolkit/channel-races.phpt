--TEST--
A message arrives exactly once when a cancellation or a timeout races with it
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    phasync::channel($read, $write);
    $first = phasync::go(fn() => $read->read());
    $second = phasync::go(fn() => $read->read());
    phasync::cancel($first);
    $write->write('passes a cancelled reader');
    phasync::cancel($second);
    echo phasync::await($second), "\n";

    $first = phasync::go(fn() => $write->write('withdrawn'));
    $second = phasync::go(fn() => $write->write('passes a cancelled writer'));
    phasync::cancel($first);
    echo $read->read(), "\n";
    phasync::cancel($second);
    var_dump(phasync::await($second));

    // The deadline has passed, but the loop has not seen that yet.
    $late = phasync::go(fn() => $read->read(0));
    $write->write('beats the timer');
    echo phasync::await($late), "\n";

    // The timer has fired, but the reader has not run yet.
    $expired = phasync::go(fn() => show_error(fn() => $read->read(0)));
    phasync::yield();
    show_error(fn() => $write->write('nobody takes this', 0));
    show_error(fn() => $read->read(0));
});
show_leftovers();
?>
--EXPECTF--
passes a cancelled reader
passes a cancelled writer
NULL
beats the timer
phasync\TimeoutException: Timed out waiting for a channel read at %schannel-races.php:%d
phasync\TimeoutException: Timed out waiting for a channel write at %schannel-races.php:%d
phasync\TimeoutException: Timed out waiting for a channel read at %schannel-races.php:%d
loop empty
