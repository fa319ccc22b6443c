--TEST--
A connection wakes one worker of the example server, and they take turns
--FILE--
<?php
require __DIR__ . '/../support/http.php';

function sleeps(int $process): int
{
    wait_until(fn () => str_contains(file_get_contents("/proc/$process/stat"), ') S '));
    preg_match('/^voluntary_ctxt_switches:\s+(\d+)/m', file_get_contents("/proc/$process/status"), $found);
    return (int) $found[1];
}

[$server, $address] = start_example('http-server', '6');
wait_until(fn () => count(children_of($server->id)) === 6);
$workers = children_of($server->id);
wait_until(function () use ($workers) {
    $before = array_map(sleeps(...), $workers);
    usleep(100_000);
    return $before === array_map(sleeps(...), $workers);
});

$files = array_map(open_files(...), $workers);
$woken = 0;
for ($connections = []; count($connections) < 30; ) {
    $before = array_map(sleeps(...), $workers);
    reply($connections[] = ask(connect($address), '/'));
    $woken += count(array_diff_assoc(array_map(sleeps(...), $workers), $before));
}
echo $woken <= 90 ? 'far from all six' : "$woken wake-ups", "\n";
echo count(array_diff_assoc(array_map(open_files(...), $workers), $files)), " workers hold connections\n";
?>
--EXPECT--
far from all six
6 workers hold connections
