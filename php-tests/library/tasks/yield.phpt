--TEST--
Tasks take turns on a bare yield, beside Fibers, and pass values both ways
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function count_to(string $name, int $n): Generator
{
    for ($i = 1; $i <= $n; $i++) {
        echo "$name$i ";
        yield;
    }
}

phasync::run(function () {
    phasync::task(count_to('a', 3));
    phasync::go(function () {
        foreach (count_to('f', 2) as $_) {
            phasync::yield();
        }
    });
    phasync::task(count_to('b', 2));
    echo 'main ';
});
echo "\n";

phasync::run(function () {
    $task = phasync::task((function () {
        var_dump(yield 'first');
        var_dump(yield 'second');
        return 'result';
    })());
    var_dump($task->current());
    $task->send(false);
    phasync::yield();
    var_dump($task->current(), phasync::await($task));

    var_dump(phasync::await(phasync::task((function () {
        return 'never yields';
        yield;
    })())));
});
show_leftovers();
?>
--EXPECT--
a1 f1 b1 main a2 f2 b2 a3 
string(5) "first"
bool(false)
NULL
string(6) "second"
string(6) "result"
string(12) "never yields"
loop empty
