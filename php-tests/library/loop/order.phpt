--TEST--
go() runs at once up to its first suspension, and the ready queue is FIFO
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

echo phasync::run(function () {
    foreach (['a', 'b', 'c'] as $name) {
        phasync::go(function () use ($name) {
            echo "{$name}1 ";
            phasync::sleep(0);
            echo "{$name}2 ";
            phasync::yield();
            echo "{$name}3 ";
        });
        echo 'main ';
    }
    return 'result';
});
?>
--EXPECT--
a1 main b1 main c1 main a2 b2 c2 a3 b3 c3 result
