--TEST--
Closing a stream wakes its waiters, and its events do not reach the next owner of the descriptor
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    [$near, $far] = socket_pair();
    fill_socket($near);
    $reader = phasync::go(fn() => phasync::readable($near));
    $writer = phasync::go(fn() => phasync::writable($near));
    phasync::sleep(0.001);
    fclose($near);
    echo get_debug_type(phasync::await($reader)), ', ', get_debug_type(phasync::await($writer)), "\n";

    // The wait keeps a stream alive that nothing else holds.
    $pair = socket_pair();
    $holder = new ArrayObject([array_shift($pair)]);
    $reader = phasync::go(fn() => fread(phasync::readable($holder[0]), 10));
    unset($holder[0]);
    fwrite($pair[0], "still open");
    echo phasync::await($reader), "\n";

    // The child keeps the old socket open, and readable, after its number has gone to a new one.
    [$old, $oldPeer] = socket_pair();
    $child = proc_open(['cat'], [0 => ['pipe', 'r'], 3 => $old], $pipes);
    $reader = phasync::go(fn() => phasync::readable($old));
    phasync::sleep(0.001);
    fclose($old);
    [$new, $newPeer] = socket_pair();
    fwrite($oldPeer, 'for the old stream');
    $cpu = cpu_time(fn() => show_error(fn() => phasync::readable($new, 0.3)));
    echo $cpu < 0.1 ? "no busy loop\n" : "busy for $cpu s\n";
    var_dump($reader->isTerminated());
    fwrite($newPeer, 'for the new stream');
    echo fread(phasync::readable($new), 100), "\n";
    fclose($pipes[0]);
    proc_close($child);
}, timeout: 20);
show_leftovers();
?>
--EXPECTF--
resource (closed), resource (closed)
still open
phasync\TimeoutException: Timed out waiting for a stream at %sclosed.php:%d
no busy loop
bool(true)
for the new stream
loop empty
