--TEST--
Data left in PHP's buffer or in the kernel's wakes the next wait
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    [$near, $far] = socket_pair();
    fwrite($far, "one\ntwo\n");
    echo fgets(phasync::readable($near));
    var_dump(phasync::stream($near));
    echo fgets(phasync::readable($near));
    show_error(fn() => phasync::readable($near, 0.001));

    stream_set_read_buffer($near, 0);
    phasync::go(function () use ($far) {
        phasync::sleep(0.001);
        fwrite($far, 'abc');
    });
    for ($i = 0; $i < 3; $i++) {
        echo fread(phasync::readable($near), 1), "\n";
    }
    show_error(fn() => phasync::readable($near, 0.001));
}, timeout: 20);
?>
--EXPECTF--
one
int(3)
two
phasync\TimeoutException: Timed out waiting for a stream at %sunread-data.php:%d
a
b
c
phasync\TimeoutException: Timed out waiting for a stream at %sunread-data.php:%d
