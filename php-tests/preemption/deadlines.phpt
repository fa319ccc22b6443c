--TEST--
A deadline stops a loop where no switch is allowed, and a loop that spawns; hogs that arrive together delay nobody long
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.002');
__halt_compiler();

function forever() { while (true) {} }
function burn($seconds) { for ($end = hrtime(true) + $seconds * 1e9; hrtime(true) < $end;) {} return 'finished'; }
#[phasync\Uninterruptible]
function atomic() { $GLOBALS['held'][] = burn(0.03); }

$loops = [
    'array_map' => fn() => array_map(forever(...), [1]),
    'usort' => function () { $list = [1, 2]; usort($list, forever(...)); },
    '__get' => fn() => (new class { function __get($name) { forever(); } })->x,
    'a destructor' => function () { new class { function __destruct() { forever(); } }; },
    'a foreign Fiber' => fn() => (new Fiber(forever(...)))->start(),
    'go() in a callback' => fn() => array_map(fn() => phasync::go(forever(...)), [1]),
    'a nested run()' => fn() => array_map(fn() => phasync::run(forever(...), [], 60), [1]),
    'spawning hogs' => function () { while (true) { phasync::go(fn() => burn(0.005)); } },
    'spawning hogs in scopes' => function () { while (true) { phasync::go(fn() => phasync::scope(forever(...))); } },
    'spawning tasks' => function () { while (true) { phasync::task((fn() => yield burn(0.005))()); } },
    'after Uninterruptible' => function () { array_map(atomic(...), [1]); forever(); },
    'after a shield' => function () { $GLOBALS['held'][] = phasync::shield(fn() => array_map(burn(...), [0.03])[0]); forever(); },
];
foreach ($loops as $name => $loop) {
    try {
        phasync::run(fn() => phasync::run($loop, [], 0.01));
        echo "$name: no timeout\n";
    } catch (phasync\TimeoutException) {
    }
}
echo count($loops), ' loops; ', implode(' ', $held), "\n";

// An acceptor that starts one hog after another gives way after each.
phasync::run(function () {
    $seen = [];
    $watcher = phasync::go(phasync::scope(...), [function () use (&$seen) {
        while (true) { phasync::sleep(1e-9); $seen[$GLOBALS['started'] ?? 0] = true; }
    }]);
    for ($hogs = []; count($hogs) < 20;) {
        $GLOBALS['started'] = count($hogs);
        $hogs[] = phasync::go(fn() => phasync::scope(forever(...)));
    }
    array_map(phasync::cancel(...), [$watcher, ...$hogs]);
    echo count($seen) >= 10 ? "the others run between two hogs\n" : count($seen) . " turns\n";
});
?>
--EXPECT--
12 loops; finished finished
the others run between two hogs
