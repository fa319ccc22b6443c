--TEST--
A Pool validates, resets, expires and closes its items, and reports a borrower that would wait for itself
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

use phasync\Pool;

final class Item
{
    public static int $count = 0;
    public int $number;
    public bool $isDead = false;

    public function __construct()
    {
        echo '+', $this->number = ++self::$count, ' ';
    }

    public function __destruct()
    {
        echo "-$this->number ";
    }
}
$make = fn() => new Item();
$use = fn(Item $item) => print("use$item->number ");
ini_set('zend.exception_ignore_args', '1');

phasync::run(function () use ($make, $use) {
    $pool = new Pool(
        $make,
        1,
        validate: fn(Item $item) => !$item->isDead,
        reset: fn(Item $item) => $item->number === 3 ? throw new RuntimeException() : print('reset '),
        discardIf: fn(Throwable $error) => $error instanceof RuntimeException,
    );
    show_error(fn() => $pool->with(fn() => throw new DomainException('keeps it')));
    $pool->with(fn(Item $item) => $item->isDead = true);
    show_error(fn() => $pool->with(fn() => throw new RuntimeException('drops it')));
    echo $pool->with(fn() => "a failed reset does not cost the result\n");
    $borrower = phasync::go(fn() => $pool->with(fn() => phasync::sleep(INF)));
    show_error(fn() => $pool->with($use, 0.001));
    phasync::cancel($borrower);
    $pool->with($use);
    echo json_encode(array_diff_key($pool->stats(), ['wait_seconds' => 0])), "\n";

    $holder = phasync::go(fn() => $pool->with(fn() => phasync::yield()));
    $waiter = phasync::go(fn() => $pool->with($use));
    $pool->close();
    show_error(fn() => phasync::await($waiter));
    show_error(fn() => $pool->with($use));

    foreach ([new Pool($make, 1, maxIdle: 0.01), new Pool($make, 1, maxAge: 0.01)] as $pool) {
        $pool->with($use);
        phasync::sleep(0.05);
        echo 'expired: ', $pool->stats()['expired'], "\n";
    }
    $pool = new Pool($make, 1, maxIdle: 3600, maxAge: 0.01);
    $pool->with(fn() => phasync::sleep(0.02));
    $pool->with($use);
    $pool->close();
    echo "\n";

    $busy = phasync::go(fn() => phasync::sleep(INF));
    $pool = new Pool(fn() => 1, 1);
    show_error(fn() => $pool->with(fn() => $pool->with(fn() => 1)));
    show_error(fn() => $pool->with(fn() => phasync::all([fn() => $pool->with(fn() => 1)])));
    // These two end by themselves.
    echo phasync::await($pool->with(fn() => phasync::go(fn() => $pool->with(fn() => "a child may wait\n"))));
    $pool = new Pool(fn() => 1, 2);
    phasync::go(fn() => $pool->with(fn() => phasync::yield()));
    echo $pool->with(fn() => $pool->with(fn() => "so may one whose neighbour will be done\n"));
    $twice = fn() => $pool->with(fn() => [phasync::yield(), $pool->with(fn() => 1)]);
    show_error(fn() => phasync::all([$twice, $twice]));
    phasync::cancel($busy);
    show_error(fn() => new Pool($make, 1, maxIdle: -1));
});

// An idle item keeps no run() going, and hides no deadlock.
$pool = new Pool(fn() => 1, 1, maxIdle: 3600);
try {
    phasync::run(fn() => [$pool->with(fn() => 1), phasync::awaitFlag($pool)]);
} catch (phasync\DeadlockException) {
    show_leftovers();
}
?>
--EXPECTF--
+1 reset DomainException: keeps it
reset -1 +2 -2 RuntimeException: drops it
+3 -3 a failed reset does not cost the result
+4 phasync\TimeoutException: Timed out waiting for a semaphore or pool at %spool-care.php:39
-4 +5 use5 reset {"size":1,"idle":1,"lent":0,"waiting":0,"loans":6,"made":5,"discarded":4,"expired":0,"timeouts":1}
reset -5 phasync\PoolClosedException: The pool was closed before an item was free
phasync\PoolClosedException: Cannot borrow from a closed pool
+6 use6 -6 expired: 1
+7 use7 -7 expired: 1
+8 -8 +9 use9 -9 
phasync\DeadlockException: Deadlock: every item of the pool (it has 1) is lent to the code that asks for another. Pass the item on instead of borrowing twice
phasync\DeadlockException: Deadlock: every item of the pool (it has 1) is lent to the code that asks for another. Pass the item on instead of borrowing twice
a child may wait
so may one whose neighbour will be done
phasync\DeadlockException: Deadlock: every item of the pool (it has 2) is lent to a coroutine that waits for another. Pass the item on instead of borrowing twice
ValueError: Argument $maxIdle must be a number of seconds that is 0 or more
loop empty
