--TEST--
end_slice() has the running Fiber preempted at its next boundary, and no other Fiber
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__);
__halt_compiler();

use function phasync\ext\{end_slice, set_preempt_function};

class Log { static $round, $seen = []; }
#[phasync\ext\LoopCode]
class Library {
    static function go() { end_slice(); for ($i = 0; $i < 100; $i++) {} }
}
function busy() { for ($i = 0; $i < 100; $i++) { md5('x'); } }
function show($name, $step) {
    Log::$seen = [];
    (new Fiber(function () use ($step) {
        // Enough rounds for the JIT to have compiled the loop.
        for ($round = 0; $round < 3000; $round++) {
            if ($round % 1000 === 500) { $step(); }
            Log::$round = $round;
        }
    }))->start();
    echo $name, ': ', implode(' ', Log::$seen) ?: 'never', "\n";
}

end_slice();
set_preempt_function(function () { Log::$seen[] = debug_backtrace()[1]['function'] === 'busy' ? 'busy' : Log::$round; }, 1000);
show('by itself', fn() => end_slice());
show("from the loop's code", fn() => Library::go());
show('before a Fiber is started', function () { end_slice(); (new Fiber(busy(...)))->start(); });
show('before Fibers two deep', function () { end_slice(); (new Fiber(fn() => (new Fiber(busy(...)))->start()))->start(); });
show('under Uninterruptible', #[phasync\Uninterruptible] function () { end_slice(); busy(); });
show('in a Fiber that ends', fn() => (new Fiber(end_slice(...)))->start());
show('in a Fiber that is resumed later', function () {
    $fiber = new Fiber(function () { end_slice(); Fiber::suspend(); busy(); });
    $fiber->start();
    $fiber->resume();
});

function descend($depth) { return $depth > 0 ? descend($depth - 1) : 0; }
Log::$seen = [];
(new Fiber(function () { end_slice(); descend(1000); while (Log::$seen === []) {} echo "also in a loop that comes much later\n"; }))->start();
?>
--EXPECT--
by itself: 500 1500 2500
from the loop's code: 500 1500 2500
before a Fiber is started: 500 1500 2500
before Fibers two deep: 500 1500 2500
under Uninterruptible: 500 1500 2500
in a Fiber that ends: never
in a Fiber that is resumed later: never
also in a loop that comes much later
