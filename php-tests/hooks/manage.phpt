--TEST--
manage() serves any loop of Fibers
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

use phasync\ext\Poller;

use function phasync\ext\manage;

class Expired extends Exception {}

class Loop
{
    public Poller $poller;
    public array $parked = [];
    public array $log = [];
    private int $slots = 0;

    public function __construct()
    {
        $this->poller = new Poller(fn () => ++$this->slots, $this->park(...), $this->unpark(...));
    }

    public function manage(Closure $task): mixed
    {
        return manage($task, $this->poller, $this->sleep(...), Expired::class);
    }

    private function park(int $slot, float $timeout): void
    {
        $this->log[] = $timeout > 1e9 ? 'park' : 'park for ' . ceil($timeout / 100) * 100;
        $this->parked[$slot] = WeakReference::create(Fiber::getCurrent());
        try {
            Fiber::suspend();
        } finally {
            unset($this->parked[$slot]);
        }
    }

    private function unpark(int $slot): bool
    {
        $this->parked[$slot]->get()->resume();
        return true;
    }

    private function sleep(int $microseconds): void
    {
        $this->log[] = "sleep $microseconds";
    }
}

function start(Closure $fn): Fiber
{
    $fiber = new Fiber(fn () => print outcome($fn) . "\n");
    $fiber->start();
    return $fiber;
}

$loop = new Loop();
[$near, $far] = socket_pair();
stream_set_timeout($near, 500);
$read = fn () => [fgets($near), stream_get_meta_data($near)['timed_out']];

echo $loop->manage(function () use ($loop, $read, $far) {
    $fiber = start($read);
    fwrite($far, "woken by poll\n");
    $loop->poller->poll(60);

    start($read)->throw(new Expired());
    start($read)->throw(new DomainException('passes through'));

    $fiber = start($read);
    $fiber->resume();
    echo "woken for nothing, it parks again\n";
    fwrite($far, "at last\n");
    $loop->poller->poll(60);

    start(fn () => sleep(3));
    start(fn () => time_nanosleep(0, 1001));
    usleep(1);
    return "the result\n";
});
echo implode(', ', $loop->log), "\n";

echo "nested\n";
[$outer, $inner] = [new Loop(), new Loop()];
start(function () use ($outer, $inner) {
    usleep(1);
    $outer->manage(function () use ($inner) {
        usleep(2);
        $inner->manage(fn () => usleep(3));
        show_error(fn () => $inner->manage(fn () => throw new Exception('from the task')));
        usleep(4);
    });
    usleep(5);
    return [$outer->log, $inner->log];
});

echo "a Fiber that is dropped while parked\n";
$loop->manage(function () use ($loop, $near, $far) {
    $fiber = new Fiber(function () use ($near) {
        try {
            fgets($near);
        } finally {
            echo "unwound\n";
        }
    });
    $fiber->start();
    $fiber = null;
    fwrite($far, "the stream is free again\n");
    echo fgets($near);
});

echo "bad arguments\n";
$nothing = fn () => null;
show_error(fn () => manage($nothing, $loop->poller, $nothing, 'Missing'));
show_error(fn () => manage($nothing, $loop->poller, $nothing, stdClass::class));
show_error(fn () => manage($nothing, $loop, $nothing, Expired::class));
show_error(fn () => manage('strlen', $loop->poller, $nothing, Expired::class));
manage(fn () => start(fn () => usleep(1)), $loop->poller, fn () => throw new Exception('from $sleep'), Expired::class);
manage(fn () => start($read), new Poller(fn () => 'x', $nothing, $nothing), $nothing, Expired::class);
?>
--EXPECT--
["woken by poll\n",false]
[false,true]
DomainException: passes through
woken for nothing, it parks again
["at last\n",false]
0
true
the result
park for 500, park for 500, park for 500, park for 500, park for 500, sleep 3000000, sleep 2
nested
Exception: from the task
[["sleep 2","sleep 4"],["sleep 3"]]
a Fiber that is dropped while parked
unwound
the stream is free again
bad arguments
ValueError: phasync\ext\manage(): Argument #4 ($timeoutException) must name a class of Throwable
ValueError: phasync\ext\manage(): Argument #4 ($timeoutException) must name a class of Throwable
TypeError: phasync\ext\manage(): Argument #2 ($poller) must be of type phasync\ext\Poller, Loop given
TypeError: phasync\ext\manage(): Argument #1 ($task) must be of type Closure, string given
Exception: from $sleep
TypeError: The Poller's $getSlot closure must return an int
