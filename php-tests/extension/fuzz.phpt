--TEST--
Misbehaving closures cause no crash and no hang. FUZZ_SEEDS=FIRST-LAST tries other seeds
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

[$first, $last] = explode('-', getenv('FUZZ_SEEDS') ?: '1-25');
// Odd seeds have the JIT compile rare paths too, which it otherwise does only by chance.
$eager = ['-dopcache.jit_hot_func=2', '-dopcache.jit_hot_return=1', '-dopcache.jit_hot_side_exit=1', '-dopcache.jit_max_side_traces=1024'];
$callbacks = [];
foreach (range($first, $last) as $seed) {
    [$output, $status] = run_php('
        require ' . var_export(__DIR__ . '/../support/ApiFuzzer.php', true) . ';
        pcntl_alarm(50);
        error_reporting(E_ERROR);
        ApiFuzzer::run(' . $seed . ', 1500);
        echo implode(" ", array_keys(ApiFuzzer::$callbacks));
    ', ...($seed % 2 === 1 ? $eager : []));
    if ($status !== 0 || !preg_match('/^[a-z ]+$/D', $output)) {
        echo "seed $seed ended with $status: $output\n";
        continue;
    }
    $callbacks = array_unique([...$callbacks, ...explode(' ', $output)]);
}
sort($callbacks);
echo implode(' ', $callbacks), "\n";
?>
--EXPECT--
cast destructor park preempt sleep slot stop unpark
