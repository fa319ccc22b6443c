--TEST--
signal() wakes each waiter, beside the program's own handlers, and gives the signal back
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

foreach ([false, true] as $async) {
    pcntl_async_signals($async);
    $own = fn(int $signal) => print("own handler\n");
    pcntl_signal(SIGUSR1, $own);
    phasync::run(function () {
        $waiters = [phasync::go(fn() => phasync::signal(SIGUSR1)), phasync::go(fn() => phasync::signal(SIGUSR2, SIGUSR1))];
        posix_kill(getmypid(), SIGUSR1);
        var_dump(array_map(phasync::await(...), $waiters) === [SIGUSR1, SIGUSR1]);

        $both = phasync::go(fn() => [phasync::signal(SIGHUP, SIGTERM), phasync::signal(SIGHUP, SIGTERM)]);
        posix_kill(getmypid(), SIGHUP);
        posix_kill(getmypid(), SIGTERM);
        var_dump(phasync::await($both) === [SIGHUP, SIGTERM]);

        $waiter = phasync::go(fn() => phasync::signal(SIGWINCH));
        pcntl_signal(SIGWINCH, fn() => print("later handler\n"));
        phasync::sleep(0.05);
        posix_kill(getmypid(), SIGWINCH);
        var_dump(phasync::await($waiter) === SIGWINCH);
        pcntl_signal(SIGWINCH, SIG_DFL);

        show_error(fn() => phasync::run(fn() => phasync::signal(SIGTERM, SIGRTMIN), timeout: 0.001));
    }, timeout: 20);
    var_dump(pcntl_signal_get_handler(SIGUSR1) === $own, pcntl_signal_get_handler(SIGTERM) === SIG_DFL);
}
show_leftovers();
?>
--EXPECTF--
own handler
bool(true)
bool(true)
later handler
bool(true)
phasync\TimeoutException: Timed out waiting for run() to end at %swaits.php:%d. It was %s
bool(true)
bool(true)
own handler
bool(true)
bool(true)
later handler
bool(true)
phasync\TimeoutException: Timed out waiting for run() to end at %swaits.php:%d. It was %s
bool(true)
bool(true)
loop empty
