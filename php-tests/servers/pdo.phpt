--TEST--
PDO parks on MySQL and PostgreSQL, with the native results
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

foreach (['mysql', 'pgsql'] as $driver) {
    echo "-- $driver\n";
    compare('a whole session', function () use ($driver) {
        $pdo = new PDO(dsn($driver, relayed(strtoupper($driver))), options: [PDO::ATTR_EMULATE_PREPARES => true]);
        $pdo->exec('CREATE TEMPORARY TABLE notes (body ' . ($driver === 'mysql' ? 'mediumtext)' : 'text)'));
        $pdo->beginTransaction();
        $pdo->prepare('INSERT INTO notes VALUES (?)')->execute([str_repeat('x', 1 << 20)]);
        $pdo->commit();
        return strlen($pdo->query('SELECT body FROM notes')->fetchColumn());
    });
    $queries = [
        'query' => fn ($pdo, $gate) => $pdo->query("SELECT 'a' AS letter WHERE $gate")->fetchAll(PDO::FETCH_ASSOC),
        'a prepared statement' => function ($pdo, $gate) {
            $pdo->setAttribute(PDO::ATTR_EMULATE_PREPARES, false);
            $statement = $pdo->prepare("SELECT 1 + ? WHERE $gate");
            return [$statement->execute([2]), (int) $statement->fetchColumn()];
        },
        'an error' => function ($pdo, $gate) {
            try {
                $pdo->query("SELECT 1 WHERE $gate")->fetchAll();
                $pdo->query('SELECT * FROM missing');
            } catch (PDOException $error) {
                return $error->getCode();
            }
        },
    ];
    foreach ($queries as $name => $query) {
        compare($name, function () use ($driver, $query) {
            [$pdo, [$gate, $open]] = [new PDO(dsn($driver)), gate($driver)];
            meanwhile($open);
            return $query($pdo, $gate);
        });
    }
    compare('a server that hangs up', function () use ($driver) {
        [$server, $address] = listen();
        meanwhile(function () use ($server) {
            while (stream_socket_shutdown($clients[] = stream_socket_accept($server), STREAM_SHUT_WR));
        });
        try {
            new PDO(dsn($driver, explode(':', $address)[1]));
        } catch (PDOException $error) {
            return $error->getCode();
        }
    });

    phasync::run(function () use ($driver) {
        [$gate, $open] = gate($driver);
        $query = fn ($number) => (int) (new PDO(dsn($driver)))->query("SELECT $number WHERE $gate")->fetchColumn();
        $queries = array_map(fn ($number) => phasync::go($query, [$number]), range(1, 50));
        $watcher = new PDO(dsn($driver));
        $key = preg_replace('/^\D+(\d+).*/', '$1', $gate);
        $waiting = $driver === 'mysql'
            ? "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User lock' AND info LIKE '%$key%'"
            : "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND query LIKE '%$key%'";
        while ($watcher->query($waiting)->fetchColumn() < 50) {
            usleep(10_000);
        }
        $open();
        echo '50 in the server at once: ', json_encode(array_map(phasync::await(...), $queries) === range(1, 50)), "\n";
    });

    $persistent = new PDO(dsn($driver), options: [PDO::ATTR_PERSISTENT => true]);
    compare('persistent', function () use ($driver, $persistent) {
        [$gate, $open] = gate($driver);
        meanwhile($open);
        return (int) $persistent->query("SELECT 1 WHERE $gate")->fetchColumn();
    });
    // Through the relay, since a server that answers at once leaves nothing to wait for.
    foreach ([true, false] as $value) {
        compare('ATTR_PERSISTENT => ' . json_encode($value), function () use ($driver, $value) {
            $pdo = new PDO(dsn($driver, relayed(strtoupper($driver))), options: [PDO::ATTR_PERSISTENT => $value]);
            return $pdo->getAttribute(PDO::ATTR_PERSISTENT);
        });
    }
    $sleep = $driver === 'mysql' ? 'SELECT SLEEP(0.1)' : 'SELECT pg_sleep(0.1)';
    $pdo = new PDO(dsn($driver));
    ini_set('phasync.disable_hooks', 'databases');
    echo 'turned off: ', phasync::run(fn () => parks(fn () => $pdo->query($sleep))) ? 'parks' : 'blocks', "\n";
    ini_restore('phasync.disable_hooks');
}
?>
--EXPECT--
-- mysql
a whole session parks: 1048576
query parks: [{"letter":"a"}]
a prepared statement parks: [true,3]
an error parks: "42S02"
a server that hangs up parks: 2006
50 in the server at once: true
persistent parks: 1
ATTR_PERSISTENT => true parks: true
ATTR_PERSISTENT => false parks: false
turned off: blocks
-- pgsql
a whole session parks: 1048576
query parks: [{"letter":"a"}]
a prepared statement parks: [true,3]
an error parks: "42P01"
a server that hangs up parks: 7
50 in the server at once: true
persistent parks: 1
ATTR_PERSISTENT => true parks: true
ATTR_PERSISTENT => false parks: false
turned off: blocks
