--TEST--
A signal that interrupts the poll runs PHP's handlers, and the loop goes on
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function signalled_during(Closure $wait): mixed
{
    $waiter = phasync::go($wait);
    $sender = proc_open(['sh', '-c', 'sleep 0.1; kill -USR1 ' . getmypid()], [], $pipes);
    try {
        return phasync::await($waiter);
    } finally {
        proc_close($sender);
    }
}

foreach ([false, true] as $async) {
    pcntl_async_signals($async);
    phasync::run(function () {
        [$near, $far] = socket_pair();
        pcntl_signal(SIGUSR1, fn() => fwrite($far, "handler ran\n"));
        echo fgets(signalled_during(fn() => phasync::readable($near)));

        // No stream and no timer: the handler is all that can wake it, and that is no deadlock.
        $flag = new stdClass();
        pcntl_signal(SIGUSR1, fn() => phasync::raiseFlag($flag));
        signalled_during(fn() => phasync::awaitFlag($flag));

        $waiter = phasync::go(fn() => phasync::awaitFlag($flag));
        posix_kill(getmypid(), SIGUSR1);
        phasync::await($waiter);
        echo "handled before the loop blocks\n";

        $start = hrtime(true);
        signalled_during(fn() => phasync::sleep(0.2));
        var_dump(hrtime(true) - $start >= 200_000_000);
        phasync::yield();

        pcntl_signal(SIGUSR1, SIG_IGN);
        var_dump(signalled_during(fn() => phasync::signal(SIGUSR1)) === SIGUSR1);
    });
}

pcntl_async_signals(false);
pcntl_signal(SIGUSR1, fn() => throw new DomainException('from a handler'));
show_error(fn() => phasync::run(fn() => signalled_during(fn() => phasync::sleep(INF))));
show_leftovers();
?>
--EXPECT--
handler ran
handled before the loop blocks
bool(true)
bool(true)
handler ran
handled before the loop blocks
bool(true)
bool(true)
DomainException: from a handler
loop empty
