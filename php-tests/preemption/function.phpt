--TEST--
set_preempt_function() by itself: boundaries, backtrace, exceptions, interval
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__);
__halt_compiler();

use function phasync\ext\set_preempt_function;

function work() { return md5('x'); }
function fib($n) { do { $r = $n < 2 ? $n : fib($n - 1) + fib($n - 2); } while (false); return $r; }
function interrupted($s) { while ($s->calls < 20) { $s->before++; work(); if ($s->before % 2) { work(); } $s->after++; } }

$s = (object) ['calls' => 0, 'before' => 0, 'after' => 0, 'seen' => []];
var_dump(set_preempt_function($first = function () use ($s) {
    $s->calls++;
    $s->seen[func_num_args() . ' ' . debug_backtrace()[1]['function'] . ' ' . ($s->before - $s->after)] = 1;
}, 0.001));
interrupted($s);
$calls = $s->calls;
fib(25);
echo 'without a loop: ', $s->calls - $calls, "\n";
var_dump(set_preempt_function(null) === $first);
print_r($s->seen);

// A slice begins before the closure can read the clock, so it is timed from the loop's last reading.
$t = (object) ['slices' => 0, 'began' => $now = hrtime(true), 'last' => $now];
set_preempt_function(function () use ($t) {
    echo hrtime(true) - $t->began >= 20_000_000 ? '' : "early\n";
    $t->began = $t->last;
    $t->slices++;
}, 0.02);
while ($t->slices < 4) { $t->last = hrtime(true); }
set_preempt_function(null);

set_preempt_function(fn() => throw new Exception('from the closure'), 0.001);
show_error(function () { while (true) {} });

set_preempt_function(fn() => Fiber::getCurrent() && Fiber::suspend('suspended'), 0);
$fiber = new Fiber(function () use ($s) { while ($s->calls > 0) {} return 'done'; });
echo $fiber->start(), ' ', $fiber->resume(), ' ';
$s->calls = 0;
while (!$fiber->isTerminated()) { $fiber->resume(); }
echo $fiber->getReturn(), "\n";

set_preempt_function(function () use ($s) { set_preempt_function(null); $s->calls++; }, 0.001);
while ($s->calls === 0) {}
var_dump(set_preempt_function(null, INF));
show_error(fn() => set_preempt_function('strlen'));
show_error(fn() => set_preempt_function(null, -1));
show_error(fn() => set_preempt_function(null, NAN));
set_preempt_function(fn() => 1, INF);
?>
--EXPECT--
NULL
without a loop: 0
bool(true)
Array
(
    [0 interrupted 0] => 1
)
Exception: from the closure
suspended suspended done
NULL
TypeError: phasync\ext\set_preempt_function(): Argument #1 ($fn) must be of type Closure, string given
ValueError: phasync\ext\set_preempt_function(): Argument #2 ($minInterval) must be a number of seconds that is 0 or more
ValueError: phasync\ext\set_preempt_function(): Argument #2 ($minInterval) must be a number of seconds that is 0 or more
