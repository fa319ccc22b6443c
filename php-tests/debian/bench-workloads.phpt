--TEST--
The benchmarks of the server's features run, and get the replies that they expect
--FILE--
<?php
$command = [PHP_BINARY, __DIR__ . '/../../bench/run.php', '--smoke', '--rounds=1', '--columns=phasync', '--only=^workloads/(?!log)'];
exec(implode(' ', array_map(escapeshellarg(...), $command)) . ' 2>&1', $lines, $status);
echo "status $status, ", count(preg_grep('/^\| `serve`[^|]+ \| +\d/', $lines)), " rows\n";
echo implode("\n", $status === 0 ? [] : $lines);
?>
--EXPECT--
status 0, 18 rows
