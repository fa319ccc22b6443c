--TEST--
Preemption under preloading, the file cache, protected shared memory, each JIT trigger, and a change of mode
--FILE--
<?php
require __DIR__ . '/../support/engines.php';

$folder = sys_get_temp_dir() . '/phasync-' . getmypid();
mkdir("$folder/cache", recursive: true);
file_put_contents("$folder/sum.php", '<?php function sum($b, $goal) {
    do {
        for ($i = $s = 0; $i < 300000; $i++) { $s = ($s + $i * 3) % 1000003; }
        foreach (range(1, 2000) as $n) { $s += crc32("$n") % 7; }
        $sums[$s] = 1;
    } while ($b->turns < $goal);
    return implode(",", array_keys($sums));
}');
require "$folder/sum.php";
$expected = sum((object) ['turns' => 0], 0);

$load = "function_exists('sum') || require '$folder/sum.php';";
$run = 'echo beside_another_scope(function ($b) { for ($i = 0; $i < 5; $i++) { $all[sum($b, $b->turns + 1)] = 1; } return implode(",", array_keys($all)); });';
$user = posix_getpwuid(posix_geteuid())['name'];
$cases = [
    'preloading' => ['jit=off', "preload=$folder/sum.php", "preload_user=$user"],
    'preloading, tracing' => ['jit=tracing', "preload=$folder/sum.php", "preload_user=$user"],
    'file cache, cold' => ['jit=off', "file_cache=$folder/cache", 'file_cache_only=1'],
    'file cache, warm' => ['jit=off', "file_cache=$folder/cache", 'file_cache_only=1'],
    'file cache of the interpreter, tracing' => ['jit=tracing', "file_cache=$folder/cache"],
    'protected memory' => ['jit=off', 'protect_memory=1'],
    'protected memory, tracing' => ['jit=tracing', 'protect_memory=1'],
    'On' => ['jit=On'],
    '1254' => ['jit=1254'],
    '1005' => ['jit=1005'],
    '1215' => ['jit=1215'],
    '1235' => ['jit=1235'],
    'off, then function' => ['jit=off'],
    'off, then tracing' => ['jit=off'],
    'tracing, then function' => ['jit=tracing'],
];
foreach ($cases as $name => $settings) {
    $options = ['-d', 'phasync.preempt_interval=0.001', '-d', 'max_execution_time=30'];
    foreach (['enable_cli=1', 'jit_buffer_size=32M', ...$settings] as $setting) {
        array_push($options, '-d', "opcache.$setting");
    }
    $change = preg_match('/then (\w+)/', $name, $mode) ? "ini_set('opcache.jit', '$mode[1]');" : '';
    [$output] = run_php("require '" . __DIR__ . "/../support/engines.php'; $change $load $run", ...$options);
    echo $output === $expected ? '' : "$name: $output\n";
}
exec('rm -r ' . escapeshellarg($folder));
echo count($cases), " cases\n";

foreach (engines() as $options) {
    echo preg_replace('/.*(Preemption.*?\n).*/s', '$1', run_php('(new ReflectionExtension("phasync"))->info();', ...$options)[0]);
}
echo run_php("require '" . __DIR__ . "/../support/engines.php'; echo beside_another_scope(fn(\$b) => spin(\$b, 0.1));", '-d', 'phasync.preempt_interval=0')[0];
?>
--EXPECTF--
15 cases
Preemption => on, by the VM interrupt flag
Preemption => on, by the VM interrupt flag
Preemption => on, by %s (JIT)%S
Preemption => on, by compiled checks alone (JIT); off in code compiled before the JIT's mode was set
no switch
