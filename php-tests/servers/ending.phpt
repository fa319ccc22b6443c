--TEST--
A process ends cleanly while queries are parked
--FILE--
<?php
require __DIR__ . '/../support/parked-calls.php';

end_while_parked(<<<'PHP'
    $GLOBALS['gates'] = [[$my] = gate('mysql'), [$pg] = gate('pgsql')];
    $prepared = [(new PDO(dsn('mysql')))->prepare("SELECT $my"), (new PDO(dsn('pgsql')))->prepare("SELECT $pg")];
    [$mysqli, $pgsql, $redis] = [connect_mysqli(), connect_pgsql(), connect_redis()];
    return [
        fn () => $prepared[0]->execute(),
        fn () => $prepared[1]->execute(),
        fn () => (new PDO(dsn('pgsql')))->query("SELECT $pg"),
        fn () => $mysqli->query("SELECT $my"),
        fn () => pg_query($pgsql, "SELECT $pg"),
        fn () => $redis->blPop(['never'], 0),
    ];
    PHP);
?>
--EXPECT--
exit: status 7, shutdown
an uncaught exception: status 255, Fatal error, shutdown
a fatal error: status 255, Fatal error, shutdown
the memory limit: status 255, Fatal error, shutdown
