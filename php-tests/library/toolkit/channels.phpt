--TEST--
Channels carry any value in order, push back, and are drained before their end
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    foreach ([0, 2] as $size) {
        phasync::channel($read, $write, $size);
        $written = 0;
        phasync::go(function () use ($write, &$written) {
            foreach ([null, false, 0, '', []] as $value) {
                $write->write($value);
                $written++;
            }
            $write->close();
        });
        echo "$written written ahead: ", json_encode(iterator_to_array($read)), "\n";
    }
    show_error(fn() => $read->read());
    show_error(fn() => $write->write(1));

    phasync::channel($read, $write);
    foreach (['a', 'b', 'c'] as $name) {
        phasync::go(fn() => print($name . $read->read() . ' '));
    }
    array_map($write->write(...), [1, 2, 3]);
    phasync::yield();
    foreach (['x', 'y', 'z'] as $name) {
        phasync::go(fn() => $write->write($name));
    }
    echo $read->read(), $read->read(), $read->read(), "\n";

    phasync::channel($read, $write, 1);
    $write->write('buffered');
    phasync::go(fn() => show_error(fn() => $write->write('blocked')));
    $read->close();
    phasync::yield();
    echo json_encode(iterator_to_array($read)), "\n";

    phasync::channel($read, $write);
    $reader = phasync::go(fn() => show_error(fn() => $read->read()));
    $end = $write;
    $write = null;
    phasync::yield();
    $end->close();
    phasync::await($reader);

    phasync::channel($read, $write);
    $write = null;
    show_error(fn() => $read->read(0.001));
});
show_leftovers();
?>
--EXPECTF--
0 written ahead: [null,false,0,"",[]]
2 written ahead: [null,false,0,"",[]]
phasync\ChannelClosedException: The channel is closed and has no more messages
phasync\ChannelClosedException: Cannot write to a closed channel
a1 b2 c3 xyz
phasync\ChannelClosedException: The channel was closed before a reader took the message
["buffered"]
phasync\ChannelClosedException: The channel is closed and has no more messages
phasync\TimeoutException: Timed out waiting for a channel read at %schannels.php:%d
loop empty
