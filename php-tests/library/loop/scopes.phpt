--TEST--
While a coroutine is preempted, other scopes run and its own does not
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

/** Does what the extension does between two iterations of a loop, until $done. */
function spin(Closure $done): void
{
    while (!$done()) {
        phasync\Internal\Loop::$current->driver->preempt();
    }
}

function spin_beside_other_scope(): void
{
    $done = false;
    phasync::go(function () use (&$done) {
        phasync::scope(function () use (&$done) {
            phasync::sleep(0.001);
            echo 'other ';
            $done = true;
        });
        echo 'back ';
    });
    spin(function () use (&$done) {
        return $done;
    });
    echo 'spun ';
}

$programs = [
    'sibling' => function () {
        phasync::go(fn() => phasync::yield() ?? print('sibling '));
        spin_beside_other_scope();
    },
    'starter' => function () {
        phasync::go(fn() => phasync::go(spin_beside_other_scope(...)) && print('starter '));
        echo 'main ';
    },
    'task' => function () {
        phasync::task((fn() => yield spin_beside_other_scope())());
        echo 'main ';
    },
    'tick' => function () {
        phasync::go(fn() => phasync::yield() ?? spin_beside_other_scope());
        (new Fiber(phasync::getLoop()->tick(...)))->start();
        echo 'host ';
    },
    'cancel' => function () {
        $endless = phasync::go(fn() => phasync::scope(function () {
            try {
                spin(fn() => false);
            } finally {
                echo 'stopped ';
            }
        }));
        echo 'main ';
        phasync::cancel($endless);
    },
];
foreach ($programs as $name => $program) {
    echo "$name: ";
    phasync::run($program, timeout: 20);
    echo "|\n";
}
show_error(fn() => phasync::run(fn() => phasync::go(fn() => spin(fn() => false)), timeout: 0.005));
show_leftovers();
?>
--EXPECTF--
sibling: other spun sibling back |
starter: other spun starter main back |
task: other spun main back |
tick: other spun host back |
cancel: main stopped |
phasync\TimeoutException: Timed out waiting for run() to end at %sscopes.php:%d. It was %s
loop empty
