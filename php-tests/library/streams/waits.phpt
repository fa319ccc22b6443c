--TEST--
readable(), writable() and stream() report what is ready, with one waiter for each direction
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    [$near, $far] = socket_pair();
    var_dump(phasync::writable($near) === $near, phasync::stream($near));
    show_error(fn() => phasync::readable($near, 0.001));
    show_error(fn() => phasync::readable($near, 0));

    $reader = phasync::go(fn() => phasync::readable($near));
    foreach ([phasync::readable(...), phasync::stream(...), phasync::getLoop()->getPoller()->readable(...)] as $wait) {
        try {
            $wait($near);
        } catch (LogicException) {
            echo "second waiter refused\n";
        }
    }
    phasync::writable($near);
    fwrite($far, 'x');
    var_dump(phasync::await($reader) === $near, phasync::readable($near, 0) === $near);
    var_dump(phasync::stream($near), phasync::stream($near, phasync::READABLE));

    fill_socket($near);
    var_dump(phasync::stream($near));
    show_error(fn() => phasync::writable($near, 0.001));
    $writer = phasync::go(fn() => phasync::getLoop()->getPoller()->writable($near));
    stream_set_blocking($far, false);
    while (fread($far, 65536) !== '');
    phasync::await($writer);

    $cancelled = phasync::go(fn() => phasync::readable($far));
    phasync::cancel($cancelled);
    show_error(fn() => phasync::await($cancelled));
    fwrite($near, 'y');
    echo fread(phasync::readable($far), 1), "\n";
});
show_leftovers();
?>
--EXPECTF--
bool(true)
int(2)
phasync\TimeoutException: Timed out waiting for a stream at %swaits.php:%d
phasync\TimeoutException: Timed out waiting for a stream at %swaits.php:%d
second waiter refused
second waiter refused
second waiter refused
bool(true)
bool(true)
int(3)
int(1)
int(1)
phasync\TimeoutException: Timed out waiting for a stream at %swaits.php:%d
phasync\CancelledException: The coroutine was cancelled
y
loop empty
