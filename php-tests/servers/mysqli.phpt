--TEST--
mysqli parks, and guards a connection that is in use
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

compare('a whole session', function () {
    $link = mysqli_connect('127.0.0.1', 'test', '', 'test', relayed('MYSQL'));
    mysqli_query($link, 'CREATE TEMPORARY TABLE notes (body mediumtext)');
    $link->begin_transaction();
    $link->execute_query('INSERT INTO notes VALUES (?)', [str_repeat('x', 1 << 20)]);
    $link->commit();
    $link->multi_query('SELECT 1; SELECT 2');
    $results = [$link->store_result()->fetch_row(), $link->next_result(), $link->store_result()->fetch_row()];
    return [...$results, strlen($link->query('SELECT body FROM notes', MYSQLI_USE_RESULT)->fetch_all()[0][0]), $link->close()];
});
compare('an error', fn () => connect_mysqli(relayed('MYSQL'))->query('SELECT * FROM missing'));
compare('MYSQLI_OPT_READ_TIMEOUT', function () {
    [$link, [$gate, $open]] = [mysqli_init(), gate('mysql')];
    $link->options(MYSQLI_OPT_READ_TIMEOUT, 2);
    $link->real_connect('127.0.0.1', 'test', '', 'test', port_of('MYSQL'));
    meanwhile();
    return $link->query("SELECT $gate");
});
foreach (['mysqli_poll' => 60, 'mysqli::poll' => 0] as $poll => $seconds) {
    compare("$poll for $seconds s", function () use ($poll, $seconds) {
        [$link, $idle, [$gate, $open]] = [connect_mysqli(), connect_mysqli(), gate('mysql')];
        $link->query("SELECT 'late' WHERE $gate", MYSQLI_ASYNC);
        meanwhile($seconds > 0 ? $open : null);
        [$read, $error, $reject] = [[$link, $idle], [$link], []];
        $count = $poll($read, $error, $reject, $seconds, 20_000);
        return [$count, count($error), $reject === [$idle], array_map(fn ($link) => $link->reap_async_query()->fetch_row(), $read)];
    });
}

[$link, [$gate, $open]] = [connect_mysqli(), gate('mysql')];
[$earlier, $buffered] = [$link->prepare('SELECT 1'), $link->query("SELECT 'buffered'")];
disturb('the first user', fn () => $link->query("SELECT 'mine' WHERE $gate")->fetch_row(), function () use ($link, &$earlier, $buffered, $open) {
    show_error(fn () => $link->query('SELECT 2'));
    show_error(fn () => mysqli_close($link));
    show_error(fn () => $earlier->execute());
    show_error(fn () => new mysqli_stmt($link, 'SELECT 2'));
    show_error(fn () => new mysqli_result($link));
    echo json_encode(iterator_to_array($buffered)), "\n";
    $earlier = null;
    $open();
});

// Enough rows come before the gate for the server to send them.
[$link, [$gate, $open]] = [connect_mysqli(), gate('mysql')];
$rows = $link->query("SELECT REPEAT('x', 20000) FROM seq_1_to_9 WHERE IF(seq < 9, 1, $gate)", MYSQLI_USE_RESULT);
disturb('an unbuffered result', fn () => count($rows->fetch_all()), function () use ($rows, &$link, $open) {
    show_error(fn () => iterator_to_array($rows));
    show_error(fn () => $rows->free());
    $link = null;
    $open();
});

[$link, [$gate, $open]] = [connect_mysqli(), gate('mysql')];
$statement = $link->prepare("SELECT 'mine' WHERE $gate");
disturb('the link of a statement is unset', fn () => $statement->execute(), function () use (&$link, $open) {
    $link = null;
    $open();
});

[$link, [$gate, $open]] = [connect_mysqli(), gate('mysql')];
disturb('cancelled', fn () => $link->query("SELECT 'stale' WHERE $gate"), phasync::cancel(...));
$open();
show_error(fn () => $link->query("SELECT 'fresh'"));

[$server, $address] = listen();
$link = mysqli_init();
disturb('cancelled while connecting', fn () => $link->real_connect('127.0.0.1', 'test', '', 'test', explode(':', $address)[1]), function ($caller) use ($link) {
    show_error(fn () => mysqli_close($link));
    phasync::cancel($caller);
});

$link = connect_mysqli();
echo 'connecting again: ', phasync::run(function () use ($link) {
    $reader = phasync::go(fn () => [phasync::sleep(), $link->host_info][1]);
    $link->connect('127.0.0.1', 'test', '', 'test', port_of('MYSQL'));
    return phasync::await($reader);
}), "\n";
?>
--EXPECT--
a whole session parks: [["1"],true,["2"],1048576,true]
an error parks: mysqli_sql_exception: Table 'test.missing' doesn't exist
MYSQLI_OPT_READ_TIMEOUT parks: mysqli_sql_exception: MySQL server has gone away
mysqli_poll for 60 s parks: [1,0,true,[["late"]]]
mysqli::poll for 0 s parks: [0,0,true,[]]
LogicException: mysqli::query(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: mysqli_close(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: mysqli_stmt::execute(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: mysqli_stmt::__construct(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: mysqli_result::__construct(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
[{"buffered":"buffered"}]
the first user: ["mine"]
LogicException: foreach: the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: mysqli_result::free(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
an unbuffered result: 9
the link of a statement is unset: true
cancelled: phasync\CancelledException: The coroutine was cancelled
mysqli_sql_exception: MySQL server has gone away
LogicException: mysqli_close(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
cancelled while connecting: phasync\CancelledException: The coroutine was cancelled
connecting again: 127.0.0.1 via TCP/IP
