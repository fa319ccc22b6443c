--TEST--
A Pool makes items on demand, and drops one whose borrower threw or was cancelled
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    $made = 0;
    $broken = false;
    $pool = new phasync\Pool(function () use (&$made, &$broken) {
        phasync::yield();
        return $broken ? throw new DomainException('cannot connect') : ++$made;
    }, 2);
    $borrow = fn() => $pool->with(function (int $item) {
        phasync::yield();
        return $item;
    });
    echo $made, $borrow(), $borrow(), "\n";
    $items = array_map(phasync::await(...), array_map(fn() => phasync::go($borrow), range(1, 6)));
    echo count($items), ' loans of ', count(array_unique($items)), " items, $made made\n";

    show_error(fn() => $pool->with(fn() => $pool->with(fn() => $pool->with(fn() => null, 0.001))));
    $broken = true;
    array_map(show_error(...), [$borrow, $borrow, $borrow]);
    $broken = false;
    echo $borrow(), "\n";

    $swallowing = phasync::go(fn() => $pool->with(fn() => show_error(fn() => phasync::sleep(INF))));
    phasync::cancel($swallowing);
    phasync::await($swallowing);
    echo $borrow(), "\n";
});
show_leftovers();
?>
--EXPECTF--
011
6 loans of 2 items, 2 made
phasync\TimeoutException: Timed out waiting for a semaphore or pool at %spool.php:%d, since every item of the pool (it has 2) is lent to the code that asks for another. Pass the item on instead of borrowing twice
DomainException: cannot connect
DomainException: cannot connect
DomainException: cannot connect
3
phasync\CancelledException: The coroutine was cancelled
4
loop empty
