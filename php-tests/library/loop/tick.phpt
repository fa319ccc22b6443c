--TEST--
tick() drives the loop from a Fiber that it did not start
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

$loop = phasync::getLoop();
$loop->tick();
phasync::run(function () use ($loop) {
    [$near, $far] = socket_pair();
    phasync::go(function () use ($far) {
        phasync::sleep(0.002);
        fwrite($far, 'reply');
    });
    $reader = phasync::go(fn() => fread(phasync::readable($near), 100));
    $foreign = new Fiber(function () use ($loop, $reader) {
        show_error(fn() => phasync::sleep(0.001));
        show_error(fn() => phasync::run(fn() => 1));
        $self = Fiber::getCurrent();
        while (!$reader->isTerminated()) {
            $loop->tick();
        }
        var_dump(Fiber::getCurrent() === $self);
        Fiber::suspend(phasync::await($reader));
    });
    echo $foreign->start(), "\n";
    phasync::sleep(0.001);
    echo "the host still waits\n";

    show_error(fn() => phasync::run(fn() => (new Fiber(function () use ($loop) {
        while (true) {
            $loop->tick();
        }
    }))->start(), timeout: 0.005));
});
$outside = new Fiber(fn() => phasync::run(function () {
    phasync::sleep(0.001);
    echo "run() inside a foreign Fiber\n";
}));
$outside->start();
show_leftovers();
?>
--EXPECTF--
LogicException: Cannot wait in a Fiber that the loop did not start: use phasync::go(), or call phasync::getLoop()->tick() until the result is there
LogicException: Cannot wait in a Fiber that the loop did not start: use phasync::go(), or call phasync::getLoop()->tick() until the result is there
bool(true)
reply
the host still waits
phasync\TimeoutException: Timed out waiting for run() to end at %stick.php:%d. It was %s
run() inside a foreign Fiber
loop empty
