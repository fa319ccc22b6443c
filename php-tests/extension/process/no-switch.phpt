--TEST--
Where PHP forbids a switch, a hooked call blocks
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function nap(string $where): void
{
    $start = hrtime(true);
    usleep(2000);
    echo $where, hrtime(true) - $start >= 2e6 ? ' slept' : ' woke early', "\n";
}

class Napper
{
    public $cycle;

    public function __construct(private string $where) {}
    public function __destruct() { nap($this->where); }
}

ini_set('phasync.preempt_interval', '0');
phasync::run(function () {
    $hasRun = false;
    phasync::go(function () use (&$hasRun) { phasync::yield(); $hasRun = true; });
    new Napper('destructor');
    echo $hasRun ? '' : "but did not park\n";
    phasync::go(fn() => phasync::yield() ?? print("the other coroutine\n"));
    $garbage = new Napper('collector');
    $garbage->cycle = $garbage;
    unset($garbage);
    gc_collect_cycles();
    pcntl_signal(SIGUSR1, fn() => nap('signal handler'));
    posix_kill(getmypid(), SIGUSR1);
    pcntl_signal_dispatch();
    nap('plain code');
});
show_leftovers();
?>
--EXPECT--
destructor slept
collector slept
signal handler slept
the other coroutine
plain code slept
loop empty
