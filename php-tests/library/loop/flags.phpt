--TEST--
Flags wake all their waiters, and cancel them when freed
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    $flag = new stdClass();
    var_dump(phasync::raiseFlag($flag));
    foreach (['a', 'b'] as $name) {
        phasync::go(function () use ($flag, $name) {
            phasync::awaitFlag($flag);
            echo "$name woke\n";
        });
    }
    show_error(fn() => phasync::awaitFlag($flag, 0.001));
    var_dump(phasync::raiseFlag($flag), phasync::raiseFlag($flag));
    phasync::yield();

    $holder = (object) ['flag' => new stdClass()];
    $waiter = phasync::go(fn() => phasync::awaitFlag($holder->flag));
    phasync::go(fn() => phasync::awaitFlag($holder->flag));
    $holder->flag = null;
    show_error(fn() => phasync::await($waiter));

    $holder->flag = new stdClass();
    $holder->flag->cycle = $holder->flag;
    $waiter = phasync::go(fn() => phasync::awaitFlag($holder->flag));
    $holder->flag = null;
    show_error(fn() => phasync::await($waiter));
});
show_leftovers();
?>
--EXPECTF--
int(0)
phasync\TimeoutException: Timed out waiting for a flag at %sflags.php:%d
int(2)
int(0)
a woke
b woke
phasync\CancelledException: The flag was freed, so nothing can raise it
phasync\CancelledException: The flag was freed, so nothing can raise it
loop empty
