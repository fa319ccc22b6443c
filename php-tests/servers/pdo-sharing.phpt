--TEST--
What other coroutines can and cannot do to the PDO of a parked query
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

class Rows extends PDOStatement {}

foreach (['mysql', 'pgsql'] as $driver) {
    echo "-- $driver\n";
    $connect = fn () => new PDO(dsn($driver), options: [PDO::ATTR_EMULATE_PREPARES => false, PDO::ATTR_STATEMENT_CLASS => [Rows::class]]);

    [$pdo, [$gate, $open]] = [$connect(), gate($driver)];
    $earlier = $pdo->query('SELECT 1 UNION SELECT 2');
    $iterator = $earlier->getIterator();
    disturb('the first user', fn () => $pdo->query("SELECT 'mine' WHERE $gate")->fetchColumn(), function () use ($pdo, &$earlier, &$iterator, $open) {
        show_error(fn () => $pdo->query('SELECT 2'));
        show_error(fn () => $earlier->execute());
        show_error(fn () => iterator_to_array($earlier));
        show_error(fn () => $iterator->next());
        // Freeing a statement talks to the server.
        $earlier = $iterator = null;
        $open();
    });
    echo 'afterwards: ', json_encode(iterator_to_array($pdo->query('SELECT 1 UNION SELECT 2 ORDER BY 1', PDO::FETCH_COLUMN, 0))), "\n";

    [$pdo, [$gate, $open]] = [$connect(), gate($driver)];
    $statement = $pdo->prepare($driver === 'mysql' ? "SELECT ? WHERE $gate" : "SELECT ?::text WHERE $gate");
    $value = str_repeat('bound', random_int(2, 2));
    $statement->bindParam(1, $value);
    disturb('all that it uses is unset', function () use (&$statement) {
        $mine = $statement;
        return $mine->execute() ? $mine->fetchColumn() : null;
    }, function () use (&$pdo, &$statement, &$value, $open) {
        $pdo = $statement = $value = null;
        $value = str_repeat('other', random_int(2, 2));
        gc_collect_cycles();
        $open();
    });

    [$pdo, [$near, $far]] = [$connect(), socket_pair()];
    $statement = $pdo->prepare($driver === 'mysql' ? 'SELECT LENGTH(?)' : 'SELECT LENGTH(?::bytea)');
    $statement->bindValue(1, $near, PDO::PARAM_LOB);
    disturb('its bound stream is closed', fn () => $statement->execute(), fn () => fclose($near));

    [$pdo, [$gate, $open]] = [$connect(), gate($driver)];
    $pdo->setAttribute(PDO::ATTR_EMULATE_PREPARES, true);
    disturb('cancelled', fn () => $pdo->query("SELECT 'stale' WHERE $gate"), phasync::cancel(...));
    $open();
    echo 'the next query: ', strtok(phasync::run(fn () => outcome(fn () => $pdo->query("SELECT 'fresh'")->fetchColumn())), ':'), "\n";

    [$server, $address] = listen();
    disturb('cancelled while connecting', fn () => new PDO(dsn($driver, explode(':', $address)[1])), phasync::cancel(...));

    phasync::run(function () use ($connect, $driver) {
        $made = 0;
        $pool = new phasync\Pool(function () use ($connect, &$made) {
            return ++$made === 1 ? throw new Exception('cannot connect') : $connect();
        }, 1);
        show_error(fn () => $pool->with(fn () => null));
        show_error(fn () => $pool->with(fn ($pdo) => $pdo->beginTransaction() && throw new Exception('dies in a transaction')));
        echo 'the next borrower: ', json_encode(['in transaction' => $pool->with(fn ($pdo) => $pdo->inTransaction()), 'made' => $made]), "\n";
    });
}

[$pdo, [$gate, $open]] = [new PDO(dsn('pgsql')), gate('pgsql')];
$listen = $pdo->pgsqlGetNotify(...);
$pdo->beginTransaction();
$large = $pdo->pgsqlLOBOpen($pdo->pgsqlLOBCreate(), 'w+');
disturb('the first user', fn () => $pdo->query("SELECT 'mine' WHERE $gate")->fetchColumn(), function () use ($pdo, $listen, $large, $open) {
    show_error(fn () => $pdo->pgsqlLOBCreate());
    show_error($listen);
    show_error(fn () => fwrite($large, 'x'));
    show_error(fn () => fclose($large));
    $open();
});
echo 'a large object: ', phasync::run(fn () => parks(fn () => fwrite($large, 'x'))) ? 'parks' : 'blocks', "\n";
$pdo->rollBack();
$pdo->exec('LISTEN news');
disturb('pgsqlGetNotify', fn () => $listen(PDO::FETCH_ASSOC, 30_000)['payload'], fn () => (new PDO(dsn('pgsql')))->exec("NOTIFY news, 'hello'"));
?>
--EXPECT--
-- mysql
LogicException: PDO::query(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: PDOStatement::execute(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: foreach: the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: foreach: the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
the first user: "mine"
afterwards: [1,2]
all that it uses is unset: "boundbound"
its bound stream is closed: Error: PDOStatement::execute(): the stream or socket was closed by another coroutine while this call waited
cancelled: phasync\CancelledException: The coroutine was cancelled
the next query: PDOException
cancelled while connecting: phasync\CancelledException: The coroutine was cancelled
Exception: cannot connect
Exception: dies in a transaction
the next borrower: {"in transaction":false,"made":3}
-- pgsql
LogicException: PDO::query(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: PDOStatement::execute(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: foreach: the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: foreach: the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
the first user: "mine"
afterwards: [1,2]
all that it uses is unset: "boundbound"
its bound stream is closed: Error: PDOStatement::execute(): the stream or socket was closed by another coroutine while this call waited
cancelled: phasync\CancelledException: The coroutine was cancelled
the next query: PDOException
cancelled while connecting: phasync\CancelledException: The coroutine was cancelled
Exception: cannot connect
Exception: dies in a transaction
the next borrower: {"in transaction":false,"made":3}
LogicException: PDO::pgsqlLOBCreate(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: PDO::pgsqlGetNotify(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: fwrite(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: fclose(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
the first user: "mine"
a large object: blocks
pgsqlGetNotify: "hello"
