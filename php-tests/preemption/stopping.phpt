--TEST--
An endless loop is stopped by a timeout or a cancellation, between two iterations
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.002');
__halt_compiler();

class Held { static $live = 0; function __construct() { self::$live++; } function __destruct() { self::$live--; } }
function forever() { while (true) {} }
function pair($a, $b) {}
$open = 0;

$loops = [
    'empty' => function () { while (true) {} },
    'arithmetic' => function () { for ($i = 0; ; $i++) { $s = $i * 2; } },
    'a catch-all inside' => function () { $i = 0; while (true) { try { $i = $i % 7 + 1; } catch (Throwable) {} } },
    'a finally inside' => function () use (&$open) { while (true) { try { $open++; } finally { $open--; } } },
    'a string first' => function () { $i = 1; while (true) { $s = "a{$i}b{$i}c"; } },
    'an array first' => function () { $i = new Held(); while (true) { $s = [$i, $i]; } },
    'a half-built call' => fn() => pair(new Held(), forever()),
    'a live foreach' => function () { foreach ([new Held(), new Held()] as $x) { while (true) {} } },
    'a generator' => function () { foreach ((function () { $h = new Held(); while (true) { yield; } })() as $x) {} },
    'spawning' => function () { while (true) { phasync::go(fn() => 1); } },
    'a channel that never waits' => function () { phasync::channel($r, $w, 1); while (true) { $w->write(1); $r->read(); } },
];
foreach ($loops as $name => $loop) {
    for ($round = 0; $round < 3; $round++) {
        $cleaned = false;
        try {
            phasync::run(function () use ($loop, &$cleaned) { try { $loop(); } finally { $cleaned = true; } }, [], 0.005);
        } catch (phasync\TimeoutException $e) {
            unset($e);
            echo $cleaned && Held::$live === 0 && $open === 0 ? '' : "$name: unclean\n";
            continue;
        }
        echo "$name: no timeout\n";
    }
}
echo count($loops), " loops\n";

phasync::run(function () {
    $hog = phasync::go(fn() => phasync::scope(forever(...)));
    echo str_contains(phasync::dump(), 'preempted') ? "preempted\n" : phasync::dump();
    phasync::cancel($hog);
    show_error(fn() => phasync::await($hog));

    $go = (object) ['turns' => 0];
    $shielded = phasync::go(fn() => phasync::scope(fn() => phasync::shield(fn() => spin_until_switch($go))));
    phasync::cancel($shielded);
    phasync::sleep(0.01);
    $go->turns++;
    echo phasync::await($shielded), " under a shield\n";

    phasync::go(fn() => phasync::scope(function () { try { forever(); } finally { echo "unwound at exit\n"; } }));
    exit();
});
?>
--EXPECT--
11 loops
preempted
phasync\CancelledException: The coroutine was cancelled
switched under a shield
unwound at exit
