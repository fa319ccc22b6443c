--TEST--
The benchmark programs run and pass their own checks, and a partial run leaves the docs alone
--FILE--
<?php
function bench(string ...$options): array
{
    $command = [PHP_BINARY, __DIR__ . '/../../bench/run.php', '--smoke', '--rounds=1', ...$options];
    exec(implode(' ', array_map(escapeshellarg(...), $command)) . ' 2>&1', $lines, $status);
    return [$lines, $status];
}

$docs = fn () => array_map(md5_file(...), glob(__DIR__ . '/../../docs/{performance,contributing/benchmarks}.*', GLOB_BRACE));
$before = $docs();
[$lines, $status] = bench('--columns=phasync,fibers', '--only=^(micro|growth|preempt|hooks/no-wait)');
echo "status $status, ", count(preg_grep('/^\| [^|]+ \| +\d/', $lines)), " rows with a figure of ours\n";
echo implode("\n", $status === 0 ? [] : $lines);
echo $docs() === $before ? "docs untouched\n" : "docs rewritten\n";

[$lines, $status] = bench('--columns=phasync', '--only=^serve/(?!100)');
echo "status $status, ", count(preg_grep('/^\| `serve`[^|]+ \| +-?\d/', $lines)), " rows of the server\n";
echo implode("\n", $status === 0 ? [] : $lines);

// A program that fails its check is shown as such, and fails the run.
$folder = sys_get_temp_dir() . '/phasync-bench-' . getmypid();
mkdir($folder);
file_put_contents("$folder/off.ini", 'phasync.preempt_interval=0');
putenv('PHP_INI_SCAN_DIR=' . getenv('PHP_INI_SCAN_DIR') . ":$folder");
[$lines, $status] = bench('--columns=phasync', '--only=micro/channel');
unlink("$folder/off.ini");
rmdir($folder);
echo "status $status\n", implode("\n", preg_grep('/^(\| )?Channel/', $lines)), "\n";

foreach (['--only=nothing', '--rounds=0', '--columns=perl'] as $option) {
    [$lines, $status] = bench($option);
    echo "status $status: ", explode('. ', $lines[0])[0], "\n";
}
?>
--EXPECT--
status 0, 30 rows with a figure of ours
docs untouched
status 0, 14 rows of the server
status 1
Channel round trip, phasync: A process ended with status 1. phasync.preempt_interval: expected 0.02, got 0
| Channel round trip |  failed | ≤ 1× Swoole: not measured |
status 1: No benchmark matches nothing
status 1: Bad option --rounds=0
status 1: No column perl
