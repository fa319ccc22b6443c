--TEST--
tryRead() and tryWrite() never wait, and select() takes write ends
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::channel($read, $write, 1);
echo json_encode([$read->tryRead($none), $write->tryWrite(null), $write->tryWrite(2), $read->tryRead($message), $message]), "\n";
$write->tryWrite('last');
$write->close();
echo json_encode([$read->tryRead($message), $message]), "\n";
show_error(fn() => $read->tryRead($message));
show_error(fn() => $write->tryWrite(1));

phasync::run(function () {
    phasync::channel($read, $write);
    echo json_encode($write->tryWrite('nobody')), ' ';
    $reader = phasync::go($read->read(...));
    echo json_encode([$write->tryWrite('a'), $write->tryWrite('b'), phasync::await($reader)]), ' ';
    phasync::go(fn() => $write->write('c'));
    echo json_encode([$read->tryRead($message), $message]), "\n";

    show_error(fn() => phasync::select([$write], 0.001));
    $writer = phasync::go(fn() => phasync::select([$write])->write('to a reader that came later'));
    echo $read->read(), "\n";
    $writer = phasync::go(fn() => phasync::select([$write])->write('never'));
    $read->close();
    show_error(fn() => phasync::await($writer));

    // Whichever way each side waits, every message arrives once and in order.
    mt_srand(1);
    foreach (range(1, 200) as $trial) {
        phasync::channel($read, $write, $trial % 3);
        $got = [];
        phasync::all([
            function () use ($write) {
                for ($next = 0; $next < 20; mt_rand(0, 1) && phasync::yield()) {
                    $next += match (mt_rand(0, 3)) {
                        0 => (int) $write->tryWrite($next),
                        1 => (int) phasync::select([$write])->tryWrite($next),
                        2 => phasync::select([$write])->write($next) ?? 1,
                        3 => $write->write($next) ?? 1,
                    };
                }
            },
            function () use ($read, &$got) {
                for (; count($got) < 20; mt_rand(0, 1) && phasync::yield()) {
                    match (mt_rand(0, 2)) {
                        0 => $read->tryRead($message) && $got[] = $message,
                        1 => phasync::select([$read])->tryRead($message) && $got[] = $message,
                        2 => $got[] = $read->read(),
                    };
                }
            },
        ]);
        $got === range(0, 19) || print("trial $trial: " . json_encode($got) . "\n");
    }
});
show_leftovers();
?>
--EXPECTF--
[false,true,false,true,null]
[true,"last"]
phasync\ChannelClosedException: The channel is closed and has no more messages
phasync\ChannelClosedException: Cannot write to a closed channel
false [true,false,"a"] [true,"c"]
phasync\TimeoutException: Timed out waiting for select() at %stry-channels.php:20
to a reader that came later
phasync\ChannelClosedException: Cannot write to a closed channel
loop empty
