--TEST--
A page gets a connection that an earlier one has left, and cannot tell
--FILE--
<?php
require __DIR__ . '/../support/pages.php';
require __DIR__ . '/../support/servers.php';

$name = 'reuse' . getmypid();
[$mysql, $pgsql] = [new PDO(dsn('mysql')), new PDO(dsn('pgsql'))];
$mysql->exec("CREATE DATABASE $name; CREATE TABLE $name.t (n INT) ENGINE InnoDB; CREATE ROLE $name");
$pgsql->exec("CREATE DATABASE $name");
$pgsql->exec("CREATE ROLE $name");

// It runs each statement, and gives the first row of each, or the error's code.
$root = site(['index.php' => <<<'PHP'
    [$my, $pg, $name] = [(int) getenv('PHASYNC_MYSQL_PORT'), getenv('PHASYNC_PGSQL_PORT'), $_GET['name']];
    $persistent = [PDO::ATTR_PERSISTENT => true];
    $db = match ($_GET['by']) {
        'PDO mysql' => new PDO("mysql:host=127.0.0.1;port=$my;dbname=$name;charset=utf8mb4", 'test'),
        'PDO mysql, persistent' => new PDO("mysql:host=127.0.0.1;port=$my;dbname=$name", 'test', options: $persistent),
        'mysqli' => new mysqli('127.0.0.1', 'test', '', $name, $my),
        'mysqli, persistent' => mysqli_connect('p:127.0.0.1', 'test', '', $name, $my),
        'mysqli, no database' => new mysqli('127.0.0.1', 'test', port: $my),
        'mysqli, another user' => new mysqli('127.0.0.1', $name, port: $my),
        'mysqli, TLS' => [$link = mysqli_init(), $link->real_connect('127.0.0.1', 'guarded', $_GET['password'] ?? 'a secret',
            port: $my, flags: MYSQLI_CLIENT_SSL | MYSQLI_CLIENT_SSL_DONT_VERIFY_SERVER_CERT)][0],
        'PDO pgsql' => new PDO("pgsql:host=127.0.0.1;port=$pg;dbname=$name", 'test'),
        'PDO pgsql, persistent' => new PDO("pgsql:host=127.0.0.1;port=$pg;dbname=$name", 'test', options: $persistent),
        'pgsql' => pg_connect("host=127.0.0.1 port=$pg dbname=$name user=test"),
        'pgsql, persistent' => pg_pconnect("host=127.0.0.1 port=$pg dbname=$name user=test"),
    };
    $run = fn($sql) => match (true) {
        $sql === 'client' => $db instanceof mysqli ? [$db->character_set_name(), $db->server_info, $db->affected_rows, $db->insert_id]
            : ($db instanceof PDO ? $db->inTransaction() : [pg_get_notify($db), pg_client_encoding($db), pg_set_error_verbosity($db, PGSQL_ERRORS_TERSE)]),
        $sql === 'several' => $db->multi_query('DO 1'),
        $db instanceof PDO => $db->query($sql)->fetch(PDO::FETCH_NUM),
        $db instanceof mysqli => is_object($result = $db->query($sql)) ? $result->fetch_row() : true,
        default => ($result = @pg_query($db, $sql)) ? pg_fetch_row($result) : 'failed',
    };
    echo json_encode(array_map(function ($sql) use ($run) {
        try {
            return $run($sql);
        } catch (Exception $error) {
            return $error->getCode();
        }
    }, $_GET['sql']));
    PHP]);
$server = new Served($root);
$page = function (string $by, string ...$sql) use (&$server, $name): array {
    $body = fetch($server->url, '/?' . http_build_query(compact('by', 'name', 'sql')))[2];
    return json_decode($body, true) ?? throw new RuntimeException($body);
};
$idOf = fn(string $by) => str_contains($by, 'mysql') ? 'SELECT CONNECTION_ID()' : 'SELECT pg_backend_pid()';
$until = function (Closure $condition): bool {
    for ($left = 1000; $left > 0 && !$condition(); --$left) {
        usleep(10_000);
    }
    return $left > 0;
};

$changes = [
    'mysql' => ['SET @a = 1', "SET sql_mode = 'ANSI', time_zone = '+05:00'", 'SET NAMES koi8r', "DO GET_LOCK('$name', 0)", "SET ROLE $name",
        'CREATE TEMPORARY TABLE own (n SERIAL)', 'INSERT INTO own VALUES ()', "PREPARE s FROM 'SELECT 1'", 'USE mysql', 'SET autocommit = 0', "INSERT INTO $name.t VALUES (1)"],
    'pgsql' => ["SET TIME ZONE 'Asia/Tokyo'", "SET NAMES 'LATIN1'", 'SELECT pg_advisory_lock(1)', 'CREATE TEMPORARY TABLE own (n INT)',
        'PREPARE s AS SELECT 1', 'LISTEN news', 'NOTIFY news', "SET ROLE $name"],
];
$looks = [
    'mysql' => ['client', "SELECT @a, @@sql_mode, @@time_zone, @@character_set_client, @@collation_connection, @@autocommit, @@in_transaction,
        IS_USED_LOCK('$name'), CURRENT_ROLE(), DATABASE(), LAST_INSERT_ID()", 'SELECT * FROM own', 'EXECUTE s', "SELECT COUNT(*) FROM $name.t",
        "SELECT VARIABLE_VALUE <> '' FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME = 'SSL_CIPHER'"],
    'pgsql' => ['client', "SELECT current_setting('TimeZone'), current_user, (SELECT COUNT(*) FROM pg_listening_channels()),
        (SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())", 'SELECT * FROM own', 'EXECUTE s'],
];
$drivers = ['PDO mysql', 'PDO mysql, persistent', 'mysqli', 'mysqli, persistent', 'mysqli, no database', 'mysqli, TLS',
    'PDO pgsql', 'PDO pgsql, persistent', 'pgsql', 'pgsql, persistent'];
foreach ($drivers as $by) {
    $kind = str_contains($by, 'mysql') ? 'mysql' : 'pgsql';
    [$id, $count] = [$idOf($by), count($looks[$kind])];
    $first = $page($by, ...$looks[$kind], ...[$id], ...$changes[$kind], ...$looks[$kind]);
    $second = $page($by, ...$looks[$kind], ...[$id]);
    $kind === 'mysql' ? $mysql->exec("KILL {$second[$count][0]}") : $pgsql->query("SELECT pg_terminate_backend({$second[$count][0]}, 10000)");
    $third = $page($by, ...$looks[$kind], ...[$id]);
    echo $by, ': ', json_encode([
        'changed' => array_slice($first, -$count) !== array_slice($first, 0, $count),
        'same and as new' => $second === array_slice($first, 0, $count + 1),
        'dead one replaced' => array_pop($third) !== array_pop($second) && $third === $second,
    ]), "\n";
}

// Without these, a reset is all that MariaDB gets.
$mild = preg_grep('/ROLE|USE|PREPARE/', $changes['mysql'], PREG_GREP_INVERT);
$look = [...preg_grep('/EXECUTE|ROLE/', $looks['mysql'], PREG_GREP_INVERT), $idOf('mysql'),
    "SELECT @a, @@sql_mode, @@time_zone, @@character_set_client, @@collation_connection, @@autocommit, LAST_INSERT_ID(), IS_FREE_LOCK('$name')"];
foreach (['PDO mysql', 'mysqli', 'mysqli, TLS'] as $by) {
    $seen = array_map(fn() => array_slice($page($by, ...$look, ...$mild), 0, count($look)), range(1, 3));
    $mysql->exec('KILL ' . $seen[2][count($look) - 2][0]);
    $until(fn() => $mysql->query("SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = {$seen[2][count($look) - 2][0]}")->fetch() === false);
    echo "$by, reset alone: ", json_encode([count(array_unique($seen, SORT_REGULAR)) === 1, $page($by, 'SELECT 7')[0][0] == 7]), "\n";
}

$page('PDO mysql', "DO GET_LOCK('$name', 0)");
echo 'a lock ends with its page: ', $mysql->query("SELECT GET_LOCK('$name', 1)")->fetchColumn(), "\n";
$mysql->exec("CREATE USER $name@'127.0.0.1'; GRANT $name TO $name@'127.0.0.1'; SET DEFAULT ROLE $name FOR $name@'127.0.0.1'");
[$first, $second] = array_map(fn() => $page('mysqli, another user', 'SELECT CONNECTION_ID(), CURRENT_ROLE()', 'SET ROLE NONE'), [1, 2]);
$page('mysqli, another user', 'DO 1');
$third = $page('mysqli, another user', 'SELECT CONNECTION_ID(), CURRENT_ROLE()', 'DO 1');
echo 'a default role comes back: ', json_encode($first === $second && $second === $third && $second[0][1] === $name), "\n";
$prepared = array_merge(...$page('PDO pgsql', ...array_fill(0, 40, 'SELECT COUNT(*) FROM pg_prepared_statements')));
echo 'statements that PDO has freed go in batches: ', json_encode([$prepared[0], max($prepared), end($prepared)]), "\n";
$page('mysqli', 'several');
echo 'several statements after multi_query(): ', json_encode($page('mysqli', 'DO 1; DO 2')), "\n";
$page('pgsql', "SET app.tenant = 'a'");
$page('PDO pgsql', "SELECT set_config('app.tenant', 'a', false)");
$missing = "SELECT current_setting('app.tenant', true)";
echo 'a custom setting: ', json_encode([$page('pgsql', $missing), $page('PDO pgsql', $missing)]), "\n";
$page('mysqli, TLS', 'DO 1');
echo 'a wrong password: ', fetch($server->url, "/?name=$name&by=mysqli,+TLS&password=other&sql[]=DO+1")[2] === '[true]' ? 'GETS IN' : 'refused', "\n";

$pgsql->exec("DROP DATABASE $name");
$idle = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = '$name'";
echo 'idle ones close: ', json_encode($until(fn() => $mysql->query($idle)->fetchColumn() === 0)), "\n";
$server->stop();

putenv('PHASYNC_TEST_SETTINGS=' . getenv('PHASYNC_TEST_SETTINGS') . ' -d phasync.reuse_connections=Off');
$server = new Served($root);
echo 'turned off: ', $page('mysqli', $idOf('mysql')) === $page('mysqli', $idOf('mysql')) ? 'THE SAME' : 'another', "\n", $server->stop();
$mysql->exec("DROP DATABASE $name; DROP ROLE $name; DROP USER $name@'127.0.0.1'");
$pgsql->exec("DROP ROLE $name");
?>
--EXPECT--
PDO mysql: {"changed":true,"same and as new":true,"dead one replaced":true}
PDO mysql, persistent: {"changed":true,"same and as new":true,"dead one replaced":true}
mysqli: {"changed":true,"same and as new":true,"dead one replaced":true}
mysqli, persistent: {"changed":true,"same and as new":true,"dead one replaced":true}
mysqli, no database: {"changed":true,"same and as new":true,"dead one replaced":true}
mysqli, TLS: {"changed":true,"same and as new":true,"dead one replaced":true}
PDO pgsql: {"changed":true,"same and as new":true,"dead one replaced":true}
PDO pgsql, persistent: {"changed":true,"same and as new":true,"dead one replaced":true}
pgsql: {"changed":true,"same and as new":true,"dead one replaced":true}
pgsql, persistent: {"changed":true,"same and as new":true,"dead one replaced":true}
PDO mysql, reset alone: [true,true]
mysqli, reset alone: [true,true]
mysqli, TLS, reset alone: [true,true]
a lock ends with its page: 1
a default role comes back: true
statements that PDO has freed go in batches: [1,32,8]
several statements after multi_query(): [1064]
a custom setting: [[[null]],[[null]]]
a wrong password: refused
idle ones close: true
turned off: another
