--TEST--
The Poller under a loop that is not the library
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';
require __DIR__ . '/../../support/SmallLoop.php';

$loop = new SmallLoop();
$poller = $loop->poller;
[$near, $far] = socket_pair();

echo "-- only poll() unparks, and only who is ready\n";
[$quiet, $quietPeer] = socket_pair();
$loop->go(fn() => show_error(fn() => $poller->readable($quiet, 0.01)));
$loop->go(fn() => $poller->readable($near) ?? print(fread($near, 1) . "\n"));
fwrite($far, 'a');
echo count($loop->parked), " parked\n";
$loop->run();

echo "-- a wait that threw is withdrawn\n";
fwrite($quietPeer, 'x');
$poller->poll(0);

echo "-- one waiter in each direction\n";
fill_socket($near);
$loop->go(fn() => $poller->readable($near) ?? print("reader woke\n"));
$loop->go(fn() => $poller->writable($near) ?? print("writer woke\n"));
show_error(fn() => $poller->readable($near));
show_error(fn() => $poller->writable($near));
fclose($near);
$loop->run();

echo "-- what is left unread wakes the next wait\n";
[$near, $far] = socket_pair();
stream_set_read_buffer($near, 0);
fwrite($far, 'bc');
fclose($far);
$loop->go(function () use ($poller, $near) {
    while (!feof($near)) {
        $poller->readable($near);
        var_dump(fread($near, 1));
    }
});
$loop->run();

echo "-- park gets the slot and the timeout, and what it throws passes unchanged\n";
$thrown = new Exception();
$other = new phasync\ext\Poller(fn() => 7, fn(...$given) => var_dump(...$given) ?? throw $thrown, fn() => true);
foreach ([[], [1.5]] as $timeout) {
    try {
        $other->readable($near, ...$timeout);
    } catch (Exception $caught) {
        var_dump($caught === $thrown);
    }
}

echo "-- after an unpark that throws, the next poll does the rest\n";
foreach ([fn() => throw $thrown, fn() => new class { function __destruct() { throw new Exception(); } }] as $fail) {
    $unparked = 0;
    $unpark = function () use (&$unparked, $fail) { return $unparked++ === 0 ? $fail() : true; };
    $other = new phasync\ext\Poller(fn() => 0, fn() => Fiber::suspend(), $unpark);
    $fibers = array_map(fn($stream) => $loop->go(fn() => $other->writable($stream)), socket_pair());
    show_error(fn() => $other->poll(1));
    $other->poll(0);
    echo "$unparked unparked\n";
}
?>
--EXPECT--
-- only poll() unparks, and only who is ready
2 parked
a
UnderflowException: out of time
-- a wait that threw is withdrawn
-- one waiter in each direction
LogicException: Another coroutine already waits to read from this stream
LogicException: Another coroutine already waits to write to this stream
reader woke
writer woke
-- what is left unread wakes the next wait
string(1) "b"
string(1) "c"
-- park gets the slot and the timeout, and what it throws passes unchanged
int(7)
float(1.7976931348623157E+308)
bool(true)
int(7)
float(1.5)
bool(true)
-- after an unpark that throws, the next poll does the rest
Exception: 
2 unparked
Exception: 
2 unparked
