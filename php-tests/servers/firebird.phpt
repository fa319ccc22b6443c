--TEST--
The waits of PDO for Firebird park, so pages that want one row take turns
--EXTENSIONS--
pdo_firebird
--FILE--
<?php
require __DIR__ . '/../support/servers.php';
require __DIR__ . '/../support/pages.php';

[$listener, $address] = listen();
fclose($listener);
chmod($folder = new_directory(), 0711);
$firebird = new Program([__DIR__ . '/../../scripts/start-server', 'firebird', "$folder/data", explode(':', $address)[1]]);
wait_until(fn () => @stream_socket_client("tcp://$address") !== false);
$dsn = 'firebird:dbname=' . strtr($address, ':', '/') . ":$folder/data/test.fdb";
$connect = fn () => new PDO($dsn, 'test', 'secret');
$count = fn (PDO $db) => $db->query('SELECT n FROM counts')->fetchAll(PDO::FETCH_COLUMN)[0];
$begin = function (PDO $db) {
    $db->setAttribute(PDO::ATTR_AUTOCOMMIT, false);
    $db->beginTransaction();
    return $db;
};

phasync::run(function () use ($connect, $count, $begin) {
    $all = phasync::all(array_fill(0, 5, fn () => $count($connect())));
    echo 'at once: ', json_encode($all), "\n";

    $begin($holder = $connect())->exec('UPDATE counts SET n = 100');
    $waiter = phasync::go(fn () => $connect()->exec('UPDATE counts SET n = n + 1'));
    phasync::sleep(0.3);
    echo 'waits for the row: ', json_encode(!$waiter->isTerminated()), "\n";
    $holder->rollBack();
    echo 'then: ', phasync::await($waiter), ' ', $count($connect()), "\n";

    $begin($holder = $connect())->exec('UPDATE counts SET n = 100');
    $db = $connect();
    try {
        phasync::run(fn () => $db->exec('UPDATE counts SET n = n + 1'), timeout: 0.3);
    } catch (phasync\TimeoutException) {
        echo 'cancelled, then: ', strstr(outcome(fn () => $count($db)), ':', true), "\n";
    }
    $holder->rollBack();
}, timeout: 60);

$server = Served::with(['extension=pdo_firebird'], site(['index.php' => "\$db = new PDO('$dsn', 'test', 'secret', [PDO::ATTR_AUTOCOMMIT => false]);" . '
    $db->beginTransaction(); echo $db->exec("UPDATE counts SET n = n + 1"); usleep(50_000); $db->rollBack();']));
echo 'pages: ', implode(' ', array_column(fetch_all($server->url, array_fill(0, 4, '/')), 2)), "\n";
echo $server->stop();
$firebird->signal(SIGKILL);
?>
--EXPECT--
at once: [0,0,0,0,0]
waits for the row: true
then: 1 1
cancelled, then: PDOException
pages: 1 1 1 1
