--TEST--
A child that is cancelled while the JIT compiles leaves the shared OPcache whole
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

$functions = '';
foreach (range(0, 39) as $n) {
    $functions .= "function outer$n(\$s) { for (\$i = 0; \$i < 200; \$i++) { \$s = inner$n(\$s, \$i); } return \$s; }";
    $functions .= "function inner$n(\$s, \$i) {" . str_repeat('$s = ($s * 3 + $i) % 1009;', 100) . 'return $s; }';
}
$program = <<<'PHP'
    function all() {
        return array_sum(array_map(fn ($n) => "outer$n"($n), range(0, 39)));
    }
    phasync::run(function () {
        for ($round = 0; $round < 6; $round++) {
            [$ours, $theirs] = socket_pair();
            $caller = phasync::go(fn () => phasync::fork(fn () => fwrite($theirs, getmypid() . "\n") && all()));
            $child = (int) fgets(phasync::readable($ours));
            while (!$caller->isTerminated() && !preg_match("/: POSIX .* $child /", file_get_contents('/proc/locks'))) {
                phasync::sleep(0.0001);
            }
            phasync::cancel($caller);
        }
    });
    echo all();
    PHP;
$jit = ['enable_cli=1', 'jit=tracing', 'jit_buffer_size=32M', 'jit_hot_func=0', 'jit_max_exit_counters=100000'];
echo json_encode(run_php($functions . $program, ...array_map(fn ($setting) => "-dopcache.$setting", $jit)));
?>
--EXPECT--
["27520",0]
