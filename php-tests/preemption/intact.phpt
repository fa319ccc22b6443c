--TEST--
Half-finished expressions, @, finally and pending exceptions are intact after a switch
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.002');
__halt_compiler();

function slow($b, $value) { spin_until_switch($b); return $value; }
function three($a, $b, $c = 0, ...$more) { return json_encode([$a, $b, $c, $more]); }
function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }
function named($b, ...$more) { fib(24); return json_encode([$more, debug_backtrace()[0]['args'][1] ?? null, count(func_get_args())]); }

beside_another_scope(function ($b) {
    $s = str_repeat('s', 2);
    echo three("$s-", slow($b, 2), ...['x' => slow($b, 3)]), "\n";
    echo "a{$s}b" . slow($b, 'c') . "{$s}\n";
    echo json_encode([$s . '1', slow($b, 2), 'k' => slow($b, 3)]), "\n";
    echo match ($s . 'x') { slow($b, 'no') => 'wrong', slow($b, 'ssx') => 'right' }, "\n";
    foreach ([$s . 'a', $s . 'b'] as $key => $value) { echo $key, slow($b, $value); }
    $levels = error_reporting();
    echo ' ', @slow($b, '') . @(slow($b, 'silenced') . $undefined), ' ', var_export(error_reporting() === $levels, true), "\n";
    try {
        try { throw new Exception('pending'); } finally { slow($b, 1); }
    } catch (Exception $e) { echo $e->getMessage(), "\n"; }
    echo (function () use ($b, $s) { try { return "returned $s"; } finally { slow($b, 1); gc_collect_cycles(); } })(), "\n";
    // These frames are watched for their return, which must not show.
    $seen = [];
    for ($i = 0; $i < 8; $i++) { $seen[named($b) . named($b, 1, k: 2)] = 1; }
    echo implode("\n", array_keys($seen)), "\n";
});
?>
--EXPECT--
["ss-",2,0,{"x":3}]
assbcss
{"0":"ss1","1":2,"k":3}
right
0ssa1ssb silenced true
pending
returned ss
[[],null,1][{"0":1,"k":2},1,2]
