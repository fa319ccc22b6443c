--TEST--
Random programs in isolates give the same results alone, interleaved and preempted, in each engine
--FILE--
<?php
require __DIR__ . '/../support/random-programs.php';

foreach (compare_programs(range(1, 200)) as $engine => $switches) {
    echo $engine, ': ', $switches > 200 ? 'preempted' : "only $switches switches", "\n";
}
?>
--EXPECT--
interpreter: preempted
optimiser: preempted
tracing JIT: preempted
function JIT: preempted
