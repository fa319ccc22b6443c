--TEST--
Nothing else of a scope runs while one of its coroutines is preempted
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.002');
__halt_compiler();

function slow($b) { spin_until_switch($b); return 1; }

echo beside_another_scope(function ($b) {
    $shared = (object) ['n' => 0];
    phasync::run(function () use ($b, $shared) {
        for ($i = 0; $i < 4; $i++) {
            phasync::go(function () use ($b, $shared) {
                for ($j = 0; $j < 3; $j++) {
                    $shared->n = $shared->n + slow($b);
                    $j === 1 ? phasync::sleep(0.001) : phasync::yield();
                }
            });
            phasync::task((function () use ($b, $shared) {
                yield;
                $shared->n = $shared->n + slow($b);
            })());
        }
    });
    return "no lost update: {$shared->n}\n";
});

beside_another_scope(function ($b) {
    phasync::go(function () { phasync::yield(); echo "sibling\n"; });
    phasync::go(function () use ($b) {
        phasync::go(function () use ($b) { slow($b); slow($b); echo "grandchild\n"; phasync::yield(); });
        echo "child\n";
    });
    echo "starter\n";
});

beside_another_scope(function ($b) {
    $go = (object) ['turns' => 0];
    phasync::go(fn() => phasync::scope(function () use ($go) { slow($go); echo "new scope\n"; }));
    echo "its starter goes on\n";
    $go->turns++;
});

// A coroutine that leaves scope() must wait if the scope that it returns to has one preempted.
beside_another_scope(function ($b) {
    $inner = (object) ['turns' => 0];
    $busy = false;
    phasync::go(function () use ($inner, &$busy) {
        phasync::scope(fn() => slow($inner));
        var_dump($busy);
    });
    $busy = true;
    $inner->turns++;
    for ($i = 0; $i < 4; $i++) { slow($b); }
    $busy = false;
});

// With several hogs, ready I/O waits for one slice, not for all.
phasync::run(function () {
    [$near, $far] = socket_pair();
    $state = (object) ['last' => -1, 'slices' => PHP_INT_MIN, 'sentAt' => null, 'stop' => false];
    for ($i = 0; $i < 6; $i++) {
        phasync::go(fn() => phasync::scope(function () use ($i, $state, $far) {
            while (!$state->stop) {
                if ($state->last !== $i) {
                    $state->last = $i;
                    if (++$state->slices === 14) { fwrite($far, 'x'); $state->sentAt = 14; }
                }
            }
        }));
    }
    $state->slices = 0;
    phasync::readable($near);
    echo 'slices of other hogs before the reader: ', $state->slices - $state->sentAt, "\n";
    $state->stop = true;
});
?>
--EXPECT--
no lost update: 16
grandchild
child
starter
sibling
its starter goes on
new scope
bool(false)
slices of other hogs before the reader: 0
