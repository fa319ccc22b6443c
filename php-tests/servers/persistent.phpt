--TEST--
Each coroutine gets a persistent PDO connection of its own, and those that share one take turns
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

foreach (['mysql' => ['CONNECTION_ID()', 'SLEEP(0.02)'], 'pgsql' => ['pg_backend_pid()', 'pg_sleep(0.02)']] as $driver => [$id, $sleep]) {
    $options = [PDO::ATTR_PERSISTENT => true];
    $open = fn () => new PDO(dsn($driver), options: $options);
    $idOf = fn (PDO $pdo) => $pdo->query("SELECT $id")->fetchColumn();
    $together = fn (int $count, Closure $use) => phasync::run(function () use ($count, $open, $use) {
        ($all = phasync::waitGroup())->add($count);
        return array_map(phasync::await(...), array_map(fn () => phasync::go(function () use ($open, $use, $all) {
            $result = $use($pdo = $open());
            $all->done();
            $all->await();
            return $result;
        }), range(1, $count)));
    });
    echo "$driver\n";
    echo 'connections for 5: ', count(array_unique($first = $together(5, $idOf))), ', used again: ', json_encode($together(5, $idOf) === $first), "\n";
    echo 'persistent among 35: ', array_sum($together(35, fn ($pdo) => $pdo->getAttribute(PDO::ATTR_PERSISTENT))), "\n";
    echo 'one coroutine, one connection: ', json_encode(phasync::run(fn () => $idOf($held = $open()) === $idOf($open()))), "\n";
    echo 'the options are untouched: ', json_encode($options), "\n";

    phasync::run(function () use ($open, $sleep, $idOf, $first) {
        ($pdo = $open())->beginTransaction();
        phasync::cancel($caller = phasync::go(fn () => $pdo->query("SELECT $sleep")));
        phasync::sleep();
    });
    echo 'after a cancelled query: ', json_encode(phasync::run(fn () => [($pdo = $open())->inTransaction(), in_array($idOf($pdo), $first)])), "\n";

    $shared = $open();
    phasync::run(fn () => array_map(fn ($name) => phasync::go(function () use ($shared, $name, $sleep) {
        $shared->beginTransaction();
        echo "$name ", parks(fn () => $shared->query("SELECT $sleep")->fetchAll()) ? 'parks' : 'blocks';
        $shared->commit();
        echo " and commits\n";
    }), ['a', 'b', 'c']));
}
?>
--EXPECT--
mysql
connections for 5: 5, used again: true
persistent among 35: 32
one coroutine, one connection: true
the options are untouched: {"12":true}
after a cancelled query: [false,false]
a parks and commits
b parks and commits
c parks and commits
pgsql
connections for 5: 5, used again: true
persistent among 35: 32
one coroutine, one connection: true
the options are untouched: {"12":true}
after a cancelled query: [false,false]
a parks and commits
b parks and commits
c parks and commits
