--TEST--
A wait where PHP forbids a switch throws, and leaves the loop intact
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function waits(): array
{
    phasync::channel($read, $write);
    [$near, $far] = socket_pair();
    $outcomes = [];
    foreach ([
        fn() => phasync::yield(),
        fn() => phasync::sleep(0.001),
        fn() => phasync::readable($near, 0.001),
        fn() => $read->read(0.001),
        fn() => phasync::select([$read, $near], 0.001),
        fn() => phasync::await(phasync::go(fn() => phasync::yield())),
        fn() => phasync::await(phasync::task((fn() => yield)())),
    ] as $wait) {
        try {
            $wait();
            $outcomes[] = 'waited';
        } catch (phasync\TimeoutException) {
            $outcomes[] = 'waited';
        } catch (FiberError | LogicException) {
            $outcomes[] = 'refused';
        }
    }
    return array_unique($outcomes);
}

class Waiting
{
    public static array $outcomes;
    public $cycle;

    public function __destruct()
    {
        self::$outcomes = waits();
    }
}

phasync::run(function () {
    $other = phasync::go(fn() => phasync::sleep(0.005) ?? "the others go on\n");
    new Waiting();
    var_dump(Waiting::$outcomes === [PHP_VERSION_ID < 80400 ? 'refused' : 'waited']);

    $garbage = new Waiting();
    $garbage->cycle = $garbage;
    unset($garbage);
    gc_collect_cycles();
    echo 'collector: ', implode(' ', Waiting::$outcomes), "\n";

    pcntl_signal(SIGUSR1, fn() => print('handler: ' . implode(' ', waits()) . "\n"));
    posix_kill(getmypid(), SIGUSR1);
    pcntl_signal_dispatch();

    phasync::go(function () {
        phasync::yield();
        return new Waiting();
    });
    phasync::yield();
    echo 'between coroutines: ', implode(' ', Waiting::$outcomes), "\n";
    echo phasync::await($other);
});
show_leftovers();
?>
--EXPECT--
bool(true)
collector: refused
handler: refused
between coroutines: refused
the others go on
loop empty
