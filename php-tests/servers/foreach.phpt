--TEST--
foreach over an unbuffered result parks, and guards its connection meanwhile
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$results = [
    'PDO' => fn ($sql) => [$link = new PDO(dsn('mysql'), options: [1000 => false]), $link->query($sql, PDO::FETCH_ASSOC)],
    'mysqli' => fn ($sql) => [$link = connect_mysqli(), $link->query($sql, MYSQLI_USE_RESULT)],
];
foreach ($results as $name => $query) {
    foreach (['foreach', 'iterator_to_array', 'cancelled'] as $how) {
        // The first rows fill the server's buffer, so they come before the wait.
        [$gate, $open] = gate('mysql');
        [$link, $rows] = $query("SELECT seq, REPEAT('x', 40000), IF(seq < 3, 1, $gate) FROM seq_1_to_4");
        $read = function () use ($rows, $how) {
            foreach ($how === 'iterator_to_array' ? iterator_to_array($rows) : $rows as $row) {
                $numbers[] = (int) $row['seq'];
            }
            return $numbers;
        };
        disturb("$name, $how", $read, $how === 'cancelled' ? phasync::cancel(...) : function () use ($link, $open) {
            echo strtok(outcome(fn () => $link->query('DO 1')), ':'), "\n";
            $open();
        });
    }
}
?>
--EXPECT--
LogicException
PDO, foreach: [1,2,3,4]
LogicException
PDO, iterator_to_array: [1,2,3,4]
PDO, cancelled: phasync\CancelledException: The coroutine was cancelled
LogicException
mysqli, foreach: [1,2,3,4]
LogicException
mysqli, iterator_to_array: [1,2,3,4]
mysqli, cancelled: phasync\CancelledException: The coroutine was cancelled
