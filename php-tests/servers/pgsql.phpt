--TEST--
pgsql parks, and guards a connection that is in use
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

compare('a whole session', function () {
    $link = connect_pgsql(relayed('PGSQL'));
    pg_query($link, 'CREATE TEMPORARY TABLE notes (body text)');
    pg_query_params($link, 'INSERT INTO notes VALUES ($1)', [str_repeat('x', 1 << 20)]);
    pg_copy_from($link, 'notes', ['copied']);
    pg_prepare($link, 'lengths', 'SELECT LENGTH(body) FROM notes');
    pg_send_query($link, "SELECT 'sent'");
    return [
        pg_fetch_row(pg_get_result($link)),
        pg_fetch_all_columns(pg_execute($link, 'lengths', [])),
        count(pg_copy_to($link, 'notes')),
        pg_close($link),
    ];
});
compare('an error', fn () => pg_query(connect_pgsql(relayed('PGSQL')), 'SELECT 1 / 0'));
compare('connect_timeout', function () {
    [$server, $address] = listen();
    meanwhile();
    return pg_connect('host=127.0.0.1 connect_timeout=2 port=' . explode(':', $address)[1]);
});

[$link, [$gate, $open]] = [connect_pgsql(), gate('pgsql')];
$earlier = pg_query($link, "SELECT 'earlier'");
disturb('the first user', fn () => pg_fetch_row(pg_query($link, "SELECT 'mine' WHERE $gate")), function () use ($link, $earlier, $open) {
    show_error(fn () => pg_query($link, 'SELECT 2'));
    show_error(fn () => pg_query('SELECT 2'));
    show_error(fn () => pg_close($link));
    show_error(fn () => pg_field_type($earlier, 0));
    echo json_encode([pg_fetch_row($earlier), pg_fetch_row(pg_query(connect_pgsql(), "SELECT 'another link'"))]), "\n";
    $open();
});
echo pg_field_type($earlier, 0), "\n";
echo 'the default link: ', phasync::run(fn () => parks(fn () => @pg_query('SELECT pg_sleep(0.1)'))) ? 'parks' : 'blocks', "\n";

[$link, [$gate, $open]] = [connect_pgsql(), gate('pgsql')];
disturb('unset', function () use (&$link, $gate) {
    return pg_fetch_row(pg_query($link, "SELECT 'mine' WHERE $gate"));
}, function () use (&$link, $open) {
    $link = connect_pgsql();
    $open();
});

[$gate, $open] = gate('pgsql');
disturb('cancelled', fn () => pg_query($link, "SELECT 'stale' WHERE $gate"), phasync::cancel(...));
$open();
var_dump(@pg_query($link, "SELECT 'fresh'"), pg_connection_status($link) === PGSQL_CONNECTION_BAD);
var_dump(pg_connection_reset($link), pg_fetch_result(pg_query($link, "SELECT 'fresh'"), 0, 0));
?>
--EXPECT--
a whole session parks: [["sent"],["1048576","6"],2,true]
an error parks: false [pg_query(): Query failed: ERROR: division by zero]
connect_timeout parks: false [pg_connect(): Unable to connect to PostgreSQL server: connection to server at "127.0.0.1", port N failed: timeout expired]
LogicException: pg_query(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: pg_query(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: pg_close(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: pg_field_type(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
[["earlier"],["another link"]]
the first user: ["mine"]
text
the default link: parks
unset: ["mine"]
cancelled: phasync\CancelledException: The coroutine was cancelled
bool(false)
bool(true)
bool(true)
string(5) "fresh"
