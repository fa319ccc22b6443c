--TEST--
examples/database-pool.php spreads its queries over the whole pool
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

foreach ([dsn('mysql'), dsn('pgsql'), 'nonsense'] as $dsn) {
    $process = proc_open(php_command(__DIR__ . '/../../examples/database-pool.php', $dsn), [1 => ['pipe', 'w'], 2 => ['redirect', 1]], $pipes);
    echo preg_replace('/[\d.]+ s$/', 'N s', stream_get_contents($pipes[1])), 'status ', proc_close($process), "\n";
}
?>
--EXPECT--
50 queries on 10 connections in N s
status 0
50 queries on 10 connections in N s
status 0
Usage: database-pool.php DSN, where DSN starts with "mysql:" or "pgsql:"
status 2
