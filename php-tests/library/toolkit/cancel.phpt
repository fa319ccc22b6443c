--TEST--
Cancellation lasts, reaches nested runs, and is no failure; run() times out
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    $stubborn = phasync::go(function () {
        show_error(fn() => phasync::sleep(INF));
        show_error(fn() => phasync::yield());
        show_error(fn() => phasync::run(fn() => phasync::sleep(INF)));
        return "may still return\n";
    });
    phasync::cancel($stubborn);
    echo phasync::await($stubborn);
    phasync::cancel($stubborn);

    $nesting = phasync::go(fn() => phasync::run(fn() => phasync::scope(function () {
        phasync::go(function () {
            try {
                phasync::sleep(INF);
            } finally {
                echo "innermost stopped\n";
            }
        });
    })));
    show_error(fn() => phasync::await($nesting, 0.001));
    phasync::cancel($nesting);
    show_error(fn() => phasync::await($nesting));

    phasync::cancel(phasync::go(fn() => phasync::sleep(INF)));
    phasync::go(function () {
        phasync::cancel(Fiber::getCurrent());
        phasync::sleep(INF);
    });

    show_error(fn() => phasync::run(function () {
        phasync::go(fn() => phasync::sleep(INF));
        phasync::run(fn() => phasync::sleep(INF), timeout: 3600);
    }, timeout: 0.002));
    phasync::run(fn() => null, timeout: 0.001);
    phasync::sleep(0.003);
    echo "the caller of a run() outlives its timeout\n";
});
show_error(fn() => phasync::run(fn() => phasync::sleep(INF), timeout: 0.002));
show_leftovers();
?>
--EXPECTF--
phasync\CancelledException: The coroutine was cancelled
phasync\CancelledException: The coroutine was cancelled
phasync\CancelledException: The coroutine was cancelled
may still return
phasync\TimeoutException: Timed out waiting for another coroutine (await) at %scancel.php:%d
innermost stopped
phasync\CancelledException: The coroutine was cancelled
phasync\TimeoutException: Timed out waiting for run() to end at %scancel.php:%d. It was %s
the caller of a run() outlives its timeout
phasync\TimeoutException: Timed out waiting for run() to end at %scancel.php:%d. It was %s
loop empty
