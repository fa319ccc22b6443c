--TEST--
waitGroup() counts work; a Semaphore serves in order and loses no permit
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    $group = phasync::waitGroup();
    $group->await();
    $group->add(2);
    phasync::go(function () use ($group) {
        $group->await();
        echo "first waiter\n";
    });
    $group->done();
    show_error(fn() => $group->await(0.001));
    phasync::go(function () use ($group) {
        phasync::yield();
        $group->done();
    });
    $group->await();
    echo "second waiter\n";

    $two = new phasync\Semaphore(2);
    phasync::run(function () use ($two) {
        foreach (['a', 'b', 'c', 'd'] as $name) {
            phasync::go(function () use ($two, $name) {
                for ($i = 0; $i < ($name === 'a' ? 2 : 1); $i++) {
                    $two->with(function () use ($name) {
                        echo "+$name";
                        phasync::yield();
                        echo "-$name";
                    });
                }
            });
        }
    });
    echo "\n";

    $lock = new phasync\Semaphore();
    $lock->with(function () use ($lock, &$granted) {
        show_error(fn() => $lock->with(fn() => null, 0.001));
        phasync::cancel(phasync::go(fn() => $lock->with(fn() => print("never\n"))));
        $granted = phasync::go(fn() => $lock->with(fn() => phasync::sleep(INF)));
    });
    phasync::cancel($granted);
    show_error(fn() => $lock->with(fn() => throw new DomainException('inside')));
    echo $lock->with(fn() => "the permit is back\n", 0);
});
show_leftovers();
?>
--EXPECTF--
phasync\TimeoutException: Timed out waiting for a wait group at %ssharing.php:%d
first waiter
second waiter
+a+b-a-b+c+d-c-d+a-a
phasync\TimeoutException: Timed out waiting for a semaphore or pool at %ssharing.php:%d
DomainException: inside
the permit is back
loop empty
