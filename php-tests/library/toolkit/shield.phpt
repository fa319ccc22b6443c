--TEST--
shield() holds cancellation back, for the coroutines it starts too
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function nap(string $text): string
{
    phasync::sleep(0.001);
    return $text;
}

echo phasync::shield(fn() => "outside run()\n");
phasync::run(function () {
    $shielded = phasync::go(function () {
        echo phasync::shield(fn() => phasync::shield(fn() => nap('nested ')) . nap("shields\n"));
        phasync::yield();
    });
    phasync::cancel($shielded);
    show_error(fn() => phasync::await($shielded));
});

show_error(fn() => phasync::run(function () {
    try {
        phasync::sleep(INF);
    } finally {
        phasync::shield(function () {
            echo phasync::await(phasync::go(fn() => phasync::await(phasync::go(fn() => nap("grandchild\n")))));
            echo phasync::run(fn() => nap("nested run\n"));
            echo phasync::await(phasync::await(phasync::go(
                fn() => phasync::shield(fn() => phasync::go(fn() => nap("outlives an inner shield\n"))),
            )));
            show_error(fn() => phasync::run(fn() => phasync::sleep(INF), timeout: 0.001));

            $unwanted = phasync::go(fn() => phasync::sleep(INF));
            phasync::cancel($unwanted);
            show_error(fn() => phasync::await($unwanted));

            phasync::go(fn() => show_error(fn() => phasync::sleep(INF)));
            echo nap("end of the shield\n");
        });
    }
}, timeout: 0.001));
show_leftovers();
?>
--EXPECTF--
outside run()
nested shields
phasync\CancelledException: The coroutine was cancelled
grandchild
nested run
outlives an inner shield
phasync\TimeoutException: Timed out waiting for run() to end at %sshield.php:%d. It was %s
phasync\CancelledException: The coroutine was cancelled
end of the shield
phasync\CancelledException: The coroutine was cancelled
phasync\TimeoutException: Timed out waiting for run() to end at %sshield.php:%d. It was %s
loop empty
