--TEST--
SQLite's wait for a lock parks, and those that share the connection take turns
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$drivers = [
    'PDO' => fn ($path, $seconds) => new PDO("sqlite:$path", options: [PDO::ATTR_TIMEOUT => $seconds]),
    'SQLite3' => function ($path, $seconds) {
        ($link = new SQLite3($path))->busyTimeout($seconds * 1000);
        $link->enableExceptions(true);
        return $link;
    },
];
foreach ($drivers as $name => $open) {
    [$holder, $link] = [$open($path = temporary_path(), 60), $open($path, 60)];
    $holder->exec('CREATE TABLE t (n); BEGIN IMMEDIATE');
    $insert = fn ($number) => (bool) $link->prepare("INSERT INTO t VALUES ($number)")->execute();
    $unused = $link->prepare('SELECT 1');
    disturb("$name waits for a coroutine", fn () => $insert(1), function () use ($holder, $insert, &$unused) {
        phasync::go(fn () => print('the next takes its turn: ' . json_encode($insert(2)) . "\n"));
        $unused = null;
        $holder->exec('COMMIT');
    });
    $holder->exec('BEGIN IMMEDIATE');
    disturb('cancelled', fn () => $insert(3), phasync::cancel(...));
    compare('its own timeout', function () use ($open, $path) {
        meanwhile();
        return str_contains(outcome(fn () => $open($path, 1)->exec('INSERT INTO t VALUES (4)')), 'database is locked');
    });
    $holder->exec('COMMIT');
    $insert(5);
    echo (new SQLite3($path))->querySingle('SELECT group_concat(n) FROM t'), "\n";
}
?>
--EXPECT--
PDO waits for a coroutine: true
the next takes its turn: true
cancelled: phasync\CancelledException: The coroutine was cancelled
its own timeout parks: true
1,2,5
SQLite3 waits for a coroutine: true
the next takes its turn: true
cancelled: phasync\CancelledException: The coroutine was cancelled
its own timeout parks: true
1,2,5
