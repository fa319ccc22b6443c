--TEST--
pg_connect() gives a request one connection for one string, and never that of another request
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$server = new Served(site(['index.php' => <<<'PHP'
    $connect = fn() => pg_connect('host=127.0.0.1 user=test dbname=postgres port=' . getenv('PHASYNC_PGSQL_PORT'));
    [$first, $second] = [$connect(), $connect()];
    touch(pg_get_pid($first) . '.in');
    for ($tries = 0; count(glob('*.in')) < 5 && $tries < 1000; $tries++) usleep(10_000);
    echo $first === $second ? pg_get_pid($first) : 'two';
    PHP]));
echo count(array_unique(array_column(fetch_all($server->url, array_fill(0, 5, '/')), 2))), " connections\n", $server->stop();
?>
--EXPECT--
5 connections
