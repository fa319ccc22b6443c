--TEST--
Returns and exceptions travel up nested generators, to any depth
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

use phasync\Op;

function descend(int $depth, Closure $bottom): Generator
{
    if ($depth === 0) {
        yield Op::sleep(0.001);
        return $bottom();
    }
    $callee = descend($depth - 1, $bottom);
    return 1 + ($depth % 3 === 0 ? yield from $callee : yield $callee);
}

function guarded(string $name, Generator $callee): Generator
{
    try {
        yield $callee;
    } finally {
        echo "$name unwound\n";
    }
}

phasync::run(function () {
    echo phasync::await(phasync::task(descend(30_000, fn() => 0))), "\n";
    phasync::await(phasync::task((function () {
        try {
            yield descend(1000, fn() => throw new DomainException("from the bottom\n"));
        } catch (DomainException $error) {
            echo $error->getMessage();
        }
        echo yield descend(2, fn() => 40), "\n";
    })()));

    $task = phasync::task(guarded('outer', guarded('inner', (fn() => yield Op::sleep(INF))())));
    phasync::cancel($task);
    show_error(fn() => phasync::await($task));
});
show_leftovers();
?>
--EXPECT--
30000
from the bottom
42
inner unwound
outer unwound
phasync\CancelledException: The coroutine was cancelled
loop empty
