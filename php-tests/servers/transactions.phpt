--TEST--
A coroutine's statement never lands in a transaction that another has open on the same connection
--FILE--
<?php
require __DIR__ . '/../support/pages.php';
require __DIR__ . '/../support/servers.php';

$table = 'shared' . getmypid();
$pdo = fn(PDO $db) => fn(string $sql) => array_column($db->query($sql)->fetchAll(PDO::FETCH_NUM), 0);
$drivers = [
    'PDO mysql' => fn() => $pdo(new PDO(dsn('mysql'))),
    'PDO pgsql' => fn() => $pdo(new PDO(dsn('pgsql'))),
    'PDO pgsql, persistent' => fn() => $pdo(new PDO(dsn('pgsql'), options: [PDO::ATTR_PERSISTENT => true])),
    'PDO sqlite' => fn() => $pdo(new PDO('sqlite::memory:')),
    'mysqli' => fn($db = null) => [$db = connect_mysqli(), fn($sql) => is_object($rows = $db->execute_query($sql)) ? array_column($rows->fetch_all(), 0) : []][1],
    'pgsql' => fn() => [$db = connect_pgsql(), fn($sql) => pg_num_fields($rows = pg_query($db, $sql)) ? pg_fetch_all_columns($rows) : []][1],
    'pgsql, default link' => fn() => [connect_pgsql(), fn($sql) => pg_num_fields($rows = @pg_query($sql)) ? pg_fetch_all_columns($rows) : []][1],
    'SQLite3' => fn() => [$db = new SQLite3(':memory:'), fn($sql) => array_filter([$db->querySingle($sql)])][1],
];
$brief = fn(Closure $fn) => preg_replace('/: \S+\(\): ([^:]*):.*/', ': $1', outcome($fn));
foreach ($drivers as $name => $connect) {
    ($run = $connect())("CREATE TEMPORARY TABLE $table (who TEXT)");
    $inserted = phasync::run(function () use ($run, $table, $brief) {
        $begun = phasync::waitGroup();
        $begun->add();
        $other = phasync::go(fn() => [$begun->await(), $brief(fn() => $run("INSERT INTO $table VALUES ('other')"))][1]);
        $run('BEGIN');
        $run("INSERT INTO $table VALUES ('owner')");
        $begun->done();
        phasync::sleep(0.005);
        $run('ROLLBACK');
        return phasync::await($other);
    });
    echo "$name: $inserted, and the table has ", json_encode($run("SELECT who FROM $table")), "\n";
}

$db = new PDO('sqlite::memory:');
$db->exec('CREATE TABLE t (n INT)');
phasync::run(function () use ($db, $brief) {
    phasync::go(fn() => [$db->beginTransaction(), phasync::sleep(0.001)]);
    echo 'its owner has ended: ', $brief(fn() => $db->exec('INSERT INTO t VALUES (1)')), "\n";
    echo 'it can be ended: ', $brief(fn() => [$db->rollBack(), $db->exec('INSERT INTO t VALUES (1)')]), "\n";
    $work = fn($n) => fn() => [$db->beginTransaction(), phasync::sleep(0.001), print($n), $db->commit()];
    echo 'in order: ', phasync::all(array_map($work, range(1, 5))) ? "\n" : '';
});
$db->beginTransaction();
echo 'begun outside run(): ', $brief(fn() => phasync::run(fn() => phasync::all([$insert = fn() => $db->exec('INSERT INTO t VALUES (2)'), $insert]))), "\n";

$server = new Served(<<<'PHP'
    ($db = new PDO('sqlite::memory:'))->exec('CREATE TABLE t (who TEXT)');
    return function (Request $request) use ($db) {
        $db->beginTransaction();
        $db->prepare('INSERT INTO t VALUES (?)')->execute([$request->path]);
        $request->path === '/abandons' || $db->commit();
        return new Response(json_encode($db->query('SELECT who FROM t')->fetchAll(PDO::FETCH_COLUMN)));
    };
    PHP);
$both = $server->raw("GET /abandons HTTP/1.1\r\nHost: a\r\n\r\nGET /commits HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n");
echo 'a request has abandoned one: ', strrchr($both, '|'), "\n", preg_replace('/^.*phasync: /m', '', $server->stop());
?>
--EXPECT--
PDO mysql: LogicException: the connection is in a transaction of another coroutine, and the table has []
PDO pgsql: LogicException: the connection is in a transaction of another coroutine, and the table has []
PDO pgsql, persistent: [], and the table has ["other"]
PDO sqlite: [], and the table has ["other"]
mysqli: LogicException: the connection is in a transaction of another coroutine, and the table has []
pgsql: LogicException: the connection is in a transaction of another coroutine, and the table has []
pgsql, default link: LogicException: the connection is in a transaction of another coroutine, and the table has []
SQLite3: [], and the table has ["other"]
its owner has ended: LogicException: a coroutine has ended with a transaction open on the connection
it can be ended: [true,1]
in order: 12345
begun outside run(): [1,1]
a request has abandoned one: |["\/commits"]
a request has left a transaction open on a shared connection. It has been rolled back
