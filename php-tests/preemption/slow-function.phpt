--TEST--
A preempt function may take longer than its interval, and a hooked sleep in it parks
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__);
__halt_compiler();

use function phasync\ext\set_preempt_function;

require dirname((new ReflectionFunction('engines'))->getFileName()) . '/SmallLoop.php';

class Seen { static $rounds = 0, $atCall = []; }
function count_until($calls) { while (count(Seen::$atCall) < $calls) { Seen::$rounds++; } }

$slow = [
    'computing' => function () { for ($end = hrtime(true) + 5e6; hrtime(true) < $end;) {} },
    'blocking' => fn() => usleep(5000),
];
foreach ($slow as $name => $work) {
    Seen::$atCall = [];
    set_preempt_function(function () use ($work) { Seen::$atCall[] = Seen::$rounds; $work(); }, 0.001);
    (new Fiber(count_until(...)))->start(10);
    set_preempt_function(null);
    // A slice lasts for thousands of rounds, unless the machine takes the processor away for it.
    echo "$name, the loop gets its slices: ", json_encode(Seen::$atCall[9] - Seen::$atCall[0] > 1000), "\n";
}

$loop = new SmallLoop();
$loop->manage(function () use ($loop) {
    $done = false;
    set_preempt_function(fn() => Fiber::getCurrent() && usleep(100), 0.001);
    $loop->go(function () use (&$done) { while (!$done) {} echo "the hog has ended\n"; });
    echo 'parked: ', count($loop->parked), "\n";
    $done = true;
    $loop->run();
});
?>
--EXPECT--
computing, the loop gets its slices: true
blocking, the loop gets its slices: true
parked: 1
the hog has ended
