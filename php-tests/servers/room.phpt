--TEST--
A connect that the database refuses for lack of room waits for one, in every worker
--FILE--
<?php
require __DIR__ . '/../support/pages.php';
require __DIR__ . '/../support/servers.php';

$user = 'room' . getmypid();
[$mysql, $pgsql] = [new PDO(dsn('mysql')), new PDO(dsn('pgsql'))];
$mysql->exec("CREATE USER $user@'127.0.0.1' WITH MAX_USER_CONNECTIONS 8");
$pgsql->exec("CREATE ROLE $user LOGIN CONNECTION LIMIT 8");
$dsns = ['mysql' => 'mysql:host=127.0.0.1;port=' . port_of('MYSQL'), 'pgsql' => strtr(dsn('pgsql'), [';user=test' => ''])];
$root = site(['index.php' => <<<'PHP'
    ini_set('default_socket_timeout', $_GET['patience'] ?? '60');
    try {
        $all = array_map(fn() => new PDO($_GET['dsn'], $_GET['user']), range(1, $_GET['count'] ?? 1));
        usleep(20_000);
        echo 'ok';
    } catch (PDOException $error) {
        echo preg_match('/too many|max_user_connections/', $error->getMessage()) ? 'full' : $error->getMessage();
    }
    PHP]);
$server = new Served($root, '--workers', '2');
foreach ($dsns as $driver => $dsn) {
    $target = '/?' . http_build_query(compact('dsn', 'user'));
    $tally = fn(int $count, string $more = '') => json_encode(array_count_values(array_column(fetch_all($server->url, array_fill(0, $count, $target . $more)), 2)));
    echo "$driver\n", '100 at once: ', $tally(100), "\n";
    echo 'two for each: ', $tally(30, '&count=2'), "\n";
    echo 'more than there are, in one page: ', $tally(1, '&count=9'), "\n";

    // Others get every connection, once the server's have closed.
    for ($held = []; count($held) < 8; usleep(20_000)) {
        outcome(function () use (&$held, $dsn, $user) { $held[] = new PDO($dsn, $user); });
    }
    echo 'out of patience: ', $tally(2, '&patience=0'), "\n";
    $waiting = $server->ask($target);
    usleep(100_000);
    $held = [];
    echo 'when others leave: ', reply($waiting), "\n";
}
echo $server->stop();

// An error in another language, from a server that has room after two tries.
$peer = <<<'PHP'
    [$listener, $address] = listen();
    $port = explode(':', $address)[1];
    phasync::run(function () use ($listener, $port) {
        $server = new phasync\Http\Server(fn() => new phasync\Http\Response(
            pg_connect("host=127.0.0.1 port=$port sslmode=disable gssencmode=disable") ? 'connected' : 'failed'
        ), new phasync\Http\Options(listen: '127.0.0.1:0', control: 'off'));
        phasync::go($server->run(...));
        $reply = phasync::go(fn() => file_get_contents($server->urls[0]));
        $message = fn($kind, $body) => $kind . pack('N', strlen($body) + 4) . $body;
        for ($refusals = 0; $refusals <= 2; $refusals += (int) ($startup !== '')) {
            $startup = fread($client = stream_socket_accept($listener), 1000);
            $startup === '' || fwrite($client, $refusals < 2
                ? $message('E', "SFATAL\0C53300\0MTut mir leid, schon zu viele Verbindungen\0\0")
                : $message('R', "\0\0\0\0") . $message('Z', 'I'));
        }
        echo phasync::await($reply), "\n";
        $server->stop();
    });
    PHP;
echo 'refused in German: ', run_php($peer)[0];
$mysql->exec("DROP USER $user@'127.0.0.1'");
$pgsql->exec("DROP ROLE $user");
?>
--EXPECT--
mysql
100 at once: {"ok":100}
two for each: {"ok":30}
more than there are, in one page: {"full":1}
out of patience: {"full":2}
when others leave: 200 ok
pgsql
100 at once: {"ok":100}
two for each: {"ok":30}
more than there are, in one page: {"full":1}
out of patience: {"full":2}
when others leave: 200 ok
refused in German: connected
