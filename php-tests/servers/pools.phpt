--TEST--
Pool::pdo() and Pool::redis() keep a good connection, and pass on nothing of its last borrower
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

use phasync\Pool;

phasync::run(function () {
    foreach (['mysql' => 'CONNECTION_ID()', 'pgsql' => 'pg_backend_pid()'] as $driver => $id) {
        $pool = Pool::pdo(fn () => new PDO(dsn($driver)), 1);
        $ask = fn (string $sql) => $pool->with(fn (PDO $pdo) => $pdo->query($sql)->fetchColumn());
        $table = 'pools_' . getmypid();
        $pool->with(fn (PDO $pdo) => $pdo->exec("CREATE TABLE $table (n INT)"));
        $insert = "INSERT INTO $table VALUES (1)";
        $borrowers = [
            'throws in a transaction' => fn (PDO $pdo) => [$pdo->beginTransaction(), $pdo->exec($insert), throw new DomainException()],
            'leaves one open' => fn (PDO $pdo) => [$pdo->exec('BEGIN'), $pdo->exec($insert)],
            'fails in one' => fn (PDO $pdo) => [$pdo->beginTransaction(), $pdo->exec($insert), $pdo->exec('NONSENSE')],
            'changes an attribute' => fn (PDO $pdo) => $pdo->setAttribute(PDO::ATTR_STRINGIFY_FETCHES, true),
            'changes the session' => fn (PDO $pdo) => $pdo->exec($driver === 'mysql' ? 'USE mysql' : 'SET search_path = pg_catalog'),
            'is killed' => fn (PDO $pdo) => $pdo->exec($driver === 'mysql' ? 'KILL CONNECTION_ID()' : "SELECT pg_terminate_backend($id)"),
            'times out' => fn (PDO $pdo) => phasync::run(fn () => $pdo->query('SELECT 7 WHERE ' . ($GLOBALS['gate'] = gate($driver))[0]), [], 0.2),
        ];
        foreach ($borrowers as $name => $borrower) {
            $before = $ask("SELECT $id");
            try {
                $pool->with($borrower);
            } catch (DomainException | PDOException | phasync\TimeoutException) {
            }
            echo "$driver, $name: ", $ask("SELECT $id") == $before ? 'kept' : 'new', ', ', json_encode($ask("SELECT COUNT(*) FROM $table")), " rows\n";
        }
        $mine = $ask("SELECT $id");
        echo 'a child has its own: ', json_encode([phasync::fork(fn () => $ask("SELECT $id")) !== $mine, $ask("SELECT $id") === $mine]), "\n";
    }
    show_error(fn () => Pool::pdo(fn () => new PDO(dsn('mysql'), options: [PDO::ATTR_PERSISTENT => true]))->with(fn () => 1));

    $pool = Pool::redis(connect_redis(...), 1);
    $key = 'pools ' . getmypid();
    $id = fn () => $pool->with(fn (Redis $redis) => $redis->rawCommand('CLIENT', 'ID'));
    $pool->with(fn (Redis $redis) => $redis->set($key, 'first'));
    $borrowers = [
        'throws in MULTI' => fn (Redis $redis) => [$redis->multi()->set($key, 'second'), throw new DomainException()],
        'leaves a pipeline' => fn (Redis $redis) => $redis->pipeline()->set($key, 'second'),
        'leaves a WATCH' => fn (Redis $redis) => [$redis->watch($key), connect_redis()->set($key, 'first')],
        'selects' => fn (Redis $redis) => $redis->select(3),
        'sets a prefix' => fn (Redis $redis) => $redis->setOption(Redis::OPT_PREFIX, 'x'),
        'times out' => fn (Redis $redis) => phasync::run(fn () => $redis->blPop(["$key list"], 60), [], 0.01),
    ];
    foreach ($borrowers as $name => $borrower) {
        $before = $id();
        try {
            $pool->with($borrower);
        } catch (DomainException | phasync\TimeoutException) {
        }
        $value = $pool->with(fn (Redis $redis) => $redis->multi()->get($key)->exec());
        echo "redis, $name: ", $id() === $before ? 'kept' : 'new', ', ', json_encode($value), "\n";
    }
});
show_leftovers();
?>
--EXPECT--
mysql, throws in a transaction: kept, 0 rows
mysql, leaves one open: kept, 0 rows
mysql, fails in one: kept, 0 rows
mysql, changes an attribute: kept, 0 rows
mysql, changes the session: new, 0 rows
mysql, is killed: new, 0 rows
mysql, times out: new, 0 rows
a child has its own: [true,true]
pgsql, throws in a transaction: kept, 0 rows
pgsql, leaves one open: kept, 0 rows
pgsql, fails in one: kept, 0 rows
pgsql, changes an attribute: kept, 0 rows
pgsql, changes the session: new, 0 rows
pgsql, is killed: new, 0 rows
pgsql, times out: new, 0 rows
a child has its own: [true,true]
LogicException: Argument $connect must return a new connection each time, and no persistent one
redis, throws in MULTI: kept, ["first"]
redis, leaves a pipeline: kept, ["first"]
redis, leaves a WATCH: kept, ["first"]
redis, selects: kept, ["first"]
redis, sets a prefix: kept, ["first"]
redis, times out: new, ["first"]
loop empty
