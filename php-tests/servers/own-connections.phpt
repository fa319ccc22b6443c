--TEST--
A request never has the connection of another, be that shared, persistent or the default one
--FILE--
<?php
require __DIR__ . '/../support/pages.php';
require __DIR__ . '/../support/servers.php';

$table = 'orders' . getmypid();
($pgsql = new PDO(dsn('pgsql')))->exec("CREATE TABLE $table (who TEXT)");
($sqlite = new PDO('sqlite:' . ($file = new_directory() . '/db')))->exec("CREATE TABLE $table (who TEXT)");
$string = 'host=127.0.0.1 user=test dbname=postgres port=' . port_of('PGSQL');

// Each statement connects anew, which under PHP-FPM gives a request the same connection.
$code = <<<PHP
    \$run = match (\$query['by']) {
        'pg_connect' => fn(\$sql) => pg_query(pg_connect('$string'), \$sql),
        'the default link' => [pg_connect('$string'), fn(\$sql) => @pg_query(\$sql)][1],
        'pg_pconnect' => fn(\$sql) => [pg_query(\$link = pg_pconnect('$string'), \$sql), pg_close(\$link)],
        'persistent SQLite' => fn(\$sql) => (new PDO('sqlite:$file', options: [PDO::ATTR_PERSISTENT => true]))->exec(\$sql),
    };
    \$held = \$query['by'] === 'persistent SQLite' ? new PDO('sqlite:$file', options: [PDO::ATTR_PERSISTENT => true]) : null;
    \$held && \$run = \$held->exec(...);
    \$run('BEGIN');
    \$run("INSERT INTO $table VALUES ('{\$query['end']}')");
    usleep(20_000);
    \$query['end'] === 'abandon' || \$run(\$query['end']);
    PHP;
$servers = [
    'a document root' => new Served(site(['index.php' => "\$query = \$_GET; $code"])),
    'Handler::classic()' => new Served("return Handler::classic(function () { \$query = \$_GET; $code });"),
    'a handler' => new Served("return function (Request \$request) { \$query = \$request->parameters(); $code return new Response(''); };"),
];
foreach ($servers as $kind => $server) {
    foreach (['pg_connect', 'the default link', 'pg_pconnect', 'persistent SQLite'] as $by) {
        $targets = array_map(fn($end) => '/?' . http_build_query(['by' => $by, 'end' => $end]), ['rollback', 'commit', 'abandon', 'commit']);
        $replies = [...fetch_all($server->url, array_slice($targets, 0, 3)), fetch($server->url, $targets[3])];
        $rows = ($by === 'persistent SQLite' ? $sqlite : $pgsql)->query("DELETE FROM $table RETURNING who")->fetchAll(PDO::FETCH_COLUMN);
        echo "$kind, $by: ", implode(' ', array_column($replies, 0)), implode('', array_column($replies, 2)), ' ', json_encode($rows), "\n";
    }
    echo $server->stop();
}
$pgsql->exec("DROP TABLE $table");

phasync::run(function () use ($string) {
    $id = fn() => @pg_fetch_result(pg_query('SELECT pg_backend_pid()'), 0, 0);
    $own = (string) pg_get_pid(pg_connect($string));
    echo 'a coroutine starts with the default link of its starter: ', json_encode(phasync::await(phasync::go($id)) === $own), "\n";
    echo 'and gets its own: ', json_encode(phasync::await(phasync::go(fn() => [pg_connect($string), $id()][1])) !== $own && $id() === $own), "\n";
    [$gate, $open] = gate('pgsql');
    disturb('it parks', fn() => @pg_query("SELECT $gate") !== false, $open);
    echo 'closed: ', outcome(fn() => [pg_close(pg_connect($string)), $id()]), "\n";
});
?>
--EXPECT--
a document root, pg_connect: 200 200 200 200 ["commit","commit"]
a document root, the default link: 200 200 200 200 ["commit","commit"]
a document root, pg_pconnect: 200 200 200 200 ["commit","commit"]
a document root, persistent SQLite: 200 200 200 200 ["commit","commit"]
Handler::classic(), pg_connect: 200 200 200 200 ["commit","commit"]
Handler::classic(), the default link: 200 200 200 200 ["commit","commit"]
Handler::classic(), pg_pconnect: 200 200 200 200 ["commit","commit"]
Handler::classic(), persistent SQLite: 200 200 200 200 ["commit","commit"]
a handler, pg_connect: 200 200 200 200 ["commit","commit"]
a handler, the default link: 200 200 200 200 ["commit","commit"]
a handler, pg_pconnect: 200 200 200 200 ["commit","commit"]
a handler, persistent SQLite: 200 200 200 200 ["commit","commit"]
a coroutine starts with the default link of its starter: true
and gets its own: true
it parks: true
closed: Error: No PostgreSQL connection opened yet
