--TEST--
select() returns the first that is ready, and takes nothing from it
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    phasync::channel($read, $write);
    [$near, $far] = socket_pair();
    $gate = new stdClass();
    $fiber = phasync::go(fn() => phasync::awaitFlag($gate));
    $task = phasync::task((function () {
        while (!(yield));
    })());
    $all = compact('read', 'near', 'fiber', 'task');
    $after = function (Closure $event) use (&$all) {
        phasync::go(function () use ($event) {
            phasync::sleep(0.001);
            $event();
        });
        echo array_search(phasync::select($all), $all, true), "\n";
    };

    show_error(fn() => phasync::select($all, 0.001));
    $after(fn() => $write->write("message\n"));
    echo $read->read();
    $after(fn() => fwrite($far, "bytes\n"));
    echo fgets($near);
    $after(fn() => $task->send(true));
    unset($all['task']);
    $after(fn() => phasync::raiseFlag($gate));
    var_dump(phasync::select([$task, $fiber]) === $task, phasync::select([$fiber, $task]) === $fiber);

    $selecting = phasync::go(fn() => phasync::select([$read, $near, $near]));
    phasync::go(fn() => $write->write('taken by another'));
    $read->read();
    phasync::sleep(0.001);
    var_dump($selecting->isTerminated());
    $write->close();
    var_dump(phasync::await($selecting) === $read);

    $cancelled = phasync::go(fn() => phasync::select([$near]));
    phasync::cancel($cancelled);
    show_error(fn() => phasync::await($cancelled));
    $file = tmpfile();
    var_dump(phasync::select([$near, $file]) === $file);
}, timeout: 20);
show_leftovers();
?>
--EXPECTF--
phasync\TimeoutException: Timed out waiting for select() at %sselect.php:%d
read
message
near
bytes
task
fiber
bool(true)
bool(true)
bool(false)
bool(true)
phasync\CancelledException: The coroutine was cancelled
bool(true)
loop empty
