--TEST--
Each coroutine gets a persistent PDO connection of its own, and those that share one take turns
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

foreach (['mysql' => 'CONNECTION_ID()', 'pgsql' => 'pg_backend_pid()'] as $driver => $id) {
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
    echo 'kept of 35: ', count(array_intersect($together(35, $idOf), $together(35, $idOf))), "\n";
    echo 'one coroutine, one connection: ', json_encode(phasync::run(fn () => $idOf($held = $open()) === $idOf($open()))), "\n";
    echo 'the options are untouched: ', json_encode($options), "\n";

    [$gate, $release] = gate($driver);
    phasync::run(function () use ($open, $gate) {
        ($begun = phasync::waitGroup())->add();
        $caller = phasync::go(fn () => [($pdo = $open())->beginTransaction(), $begun->done(), $pdo->query("SELECT $gate")]);
        $begun->await();
        phasync::cancel($caller);
        phasync::sleep();
    });
    $release();
    echo 'after a cancelled query: ', json_encode(phasync::run(fn () => [($pdo = $open())->inTransaction(), in_array($idOf($pdo), $first)])), "\n";

    $shared = $open();
    $gates = ['a' => gate($driver), 'b' => gate($driver), 'c' => gate($driver)];
    phasync::run(fn () => array_map(fn ($name) => phasync::go(function () use ($shared, $name, $gates) {
        [$gate, $release] = $gates[$name];
        $shared->beginTransaction();
        phasync::go(fn () => [phasync::sleep(), $release()]);
        echo "$name ", parks(fn () => $shared->query("SELECT $gate")->fetchAll()) ? 'parks' : 'blocks';
        $shared->commit();
        echo " and commits\n";
    }), ['a', 'b', 'c']));
}
?>
--EXPECT--
mysql
connections for 5: 5, used again: true
kept of 35: 32
one coroutine, one connection: true
the options are untouched: {"12":true}
after a cancelled query: [false,false]
a parks and commits
b parks and commits
c parks and commits
pgsql
connections for 5: 5, used again: true
kept of 35: 32
one coroutine, one connection: true
the options are untouched: {"12":true}
after a cancelled query: [false,false]
a parks and commits
b parks and commits
c parks and commits
