--TEST--
A cancelled query is stopped on its server and leaks nothing, and a freed pgsql connection finishes its own
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$mark = 'abandoned' . getmypid();
$running = [
    'mysql' => fn () => (new PDO(dsn('mysql')))->query("SELECT ID FROM information_schema.PROCESSLIST WHERE INFO LIKE '/*$mark%'")->fetchAll(PDO::FETCH_COLUMN),
    'pgsql' => fn () => (new PDO(dsn('pgsql')))->query("SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query LIKE '/*$mark%'")->fetchAll(PDO::FETCH_COLUMN),
];
// Neither looks whether its client is still there.
$slow = ['mysql' => "/*$mark*/ SELECT BENCHMARK(1e11, 1), SLEEP(0)", 'pgsql' => "/*$mark*/ SELECT pg_sleep(100)"];
$until = function (Closure $condition): bool {
    for ($left = 1000; $left > 0 && !$condition(); --$left) {
        usleep(10_000);
    }
    return $left > 0;
};
$cancel = fn (string $server, Closure $query) => phasync::run(function () use ($server, $query, $running, $slow, $until) {
    $caller = phasync::go($query, [$slow[$server]]);
    $until($running[$server]) || print("BUT IT DID NOT START\n");
    phasync::cancel($caller);
});
$queries = [
    'PDO mysql' => fn ($sql) => (new PDO(dsn('mysql')))->query($sql),
    'PDO mysql, prepared' => fn ($sql) => (new PDO(dsn('mysql'), options: [PDO::ATTR_EMULATE_PREPARES => false]))->prepare($sql)->execute(),
    'mysqli' => fn ($sql) => mysqli_query(connect_mysqli(), $sql),
    'mysqli, prepared' => fn ($sql) => ($link = connect_mysqli())->prepare($sql)->execute(),
    'mysqli, with a password and TLS' => function ($sql) {
        ($link = mysqli_init())->real_connect('127.0.0.1', 'guarded', 'a secret', port: port_of('MYSQL'), flags: MYSQLI_CLIENT_SSL | MYSQLI_CLIENT_SSL_DONT_VERIFY_SERVER_CERT);
        $link->query($sql);
    },
    'PDO pgsql' => fn ($sql) => (new PDO(dsn('pgsql')))->prepare($sql)->execute(),
    'pgsql' => fn ($sql) => pg_query(connect_pgsql(), $sql),
];
foreach ($queries as $name => $query) {
    $cancel($server = str_contains($name, 'mysql') ? 'mysql' : 'pgsql', $query);
    echo $name, $until(fn () => !$running[$server]()) ? ': stopped' : ': STILL RUNNING', "\n";
}

outcome(fn () => phasync::run(fn () => array_map(fn () => phasync::go($queries['pgsql'], [$slow['pgsql']]), range(1, 20)), timeout: 1));
echo '20 at the timeout of the outermost run(): ', $until(fn () => !$running['pgsql']()) ? 'stopped' : 'STILL RUNNING', "\n";

// The relay passes on one connection, and leaves the next without an answer.
foreach (['MYSQL' => fn ($port) => connect_mysqli($port)->query('DO SLEEP(5)'), 'PGSQL' => fn ($port) => pg_query(connect_pgsql($port), 'SELECT pg_sleep(5)')] as $server => $query) {
    [$relay, $address] = listen();
    phasync::run(function () use ($relay, $address, $server, $query, &$second) {
        $caller = phasync::go($query, [(int) explode(':', $address)[1]]);
        [$near, $far] = [stream_socket_accept($relay), stream_socket_client('tcp://127.0.0.1:' . port_of($server))];
        $back = phasync::go(fn () => stream_copy_to_stream($far, $near));
        do {
            fwrite($far, $sent = fread($near, 8192));
        } while (stripos($sent, 'sleep') === false);
        phasync::cancel($caller);
        $second = stream_socket_accept($relay, 60);
        echo "$server does not answer, and others run\n";
        phasync::cancel($back);
    });
}

// Behind a balancer the server sees other ports, so nothing shows that both connections have reached the same one.
[$relay, $address] = listen();
phasync::run(function () use ($relay, $address) {
    $pass = function (string $last) use ($relay): string {
        [$near, $far] = [stream_socket_accept($relay), stream_socket_client('tcp://127.0.0.1:' . port_of('MYSQL'))];
        $back = phasync::go(fn () => stream_copy_to_stream($far, $near));
        for ($all = ''; !str_contains($all, $last) && !feof($near); $all .= $sent) {
            fwrite($far, $sent = fread($near, 8192));
        }
        phasync::cancel($back);
        return $all;
    };
    $caller = phasync::go(fn () => connect_mysqli((int) explode(':', $address)[1])->query('DO SLEEP(5)'));
    $pass('SLEEP');
    phasync::cancel($caller);
    $second = $pass('KILL');
    echo 'behind a balancer: ', json_encode(['asks' => str_contains($second, 'PROCESSLIST'), 'kills' => str_contains($second, 'KILL')]), "\n";
});

ini_set('phasync.stop_queries', 'Off');
$cancel('pgsql', $queries['pgsql']);
usleep(100_000);
echo 'phasync.stop_queries=Off: ', count($left = $running['pgsql']()), " left\n";
pg_query(connect_pgsql(), "SELECT pg_cancel_backend($left[0])");
ini_restore('phasync.stop_queries');

// The first rows fill the server's buffer, so they come before the wait.
$rows = "SELECT REPEAT('x', 20000), SLEEP(seq DIV 3 * 10) FROM seq_1_to_3";
$leaks = [
    'execute_query' => fn ($link) => $link->execute_query($rows),
    'store_result' => fn ($link) => ($statement = $link->prepare($rows))->execute() && $statement->store_result(),
    'beside an idle statement' => fn ($link) => [$statement = $link->prepare('DO 1'), $link->query($rows)],
];
foreach ($leaks as $name => $query) {
    for ($round = 0; $round < 7; ++$round) {
        $before = $round === 2 ? memory_get_usage() : $before ?? 0;
        outcome(fn () => phasync::run($query, [connect_mysqli()], 0.05));
        gc_collect_cycles();
    }
    echo $name, memory_get_usage() - $before < 10_000 ? ': no leak' : ': LEAKS', "\n";
}

[$gate, $open] = gate('pgsql');
phasync::run(function () use ($gate, $open, $mark) {
    pg_send_query($link = connect_pgsql(), "CREATE TABLE $mark AS SELECT $gate AS done");
    // It is the default link until there is another.
    [$link, $other] = [null, connect_pgsql()];
    echo "freed with a query under way\n";
    $open();
}, timeout: 60);
echo json_encode(pg_fetch_all(pg_query(connect_pgsql(), "SELECT * FROM $mark"))), "\n";
?>
--EXPECT--
PDO mysql: stopped
PDO mysql, prepared: stopped
mysqli: stopped
mysqli, prepared: stopped
mysqli, with a password and TLS: stopped
PDO pgsql: stopped
pgsql: stopped
20 at the timeout of the outermost run(): stopped
MYSQL does not answer, and others run
PGSQL does not answer, and others run
behind a balancer: {"asks":true,"kills":false}
phasync.stop_queries=Off: 1 left
execute_query: no leak
store_result: no leak
beside an idle statement: no leak
freed with a query under way
[{"done":"t"}]
