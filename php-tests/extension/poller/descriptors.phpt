--TEST--
High, reused and replaced descriptors
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';
require __DIR__ . '/../../support/SmallLoop.php';

$loop = new SmallLoop();
$poller = $loop->poller;

echo "-- past 1024, and more at once than one epoll_wait reports\n";
$pairs = array_map(fn() => socket_pair(), range(1, 1100));
$woken = 0;
foreach ($pairs as [$near, $far]) {
    $loop->go(function () use ($poller, $near, &$woken) {
        $poller->readable($near, 30);
        $woken++;
    });
    fwrite($far, 'x');
}
$loop->run();
echo "$woken woke\n";
unset($pairs, $near, $far);

echo "-- a number is reused while a child keeps the old, readable, file open\n";
[$old, $oldPeer] = socket_pair();
$loop->go(fn() => show_error(fn() => $poller->readable($old, 0)));
$loop->run();
$child = proc_open(['cat'], [['pipe', 'r'], 3 => $old], $pipes);
fwrite($oldPeer, 'x');
fclose($old);
[$new, $newPeer] = socket_pair();
$loop->go(fn() => show_error(fn() => $poller->readable($new, 0.02)));
$loop->run();
$start = hrtime(true);
$poller->poll(0.02);
var_dump(hrtime(true) - $start >= 20e6);
proc_close($child);

echo "-- a wrapper replaces the stream that it casts to\n";
class Reconnecting
{
    public static $inner;
    public $context;

    public function stream_open(): bool { return true; }
    public function stream_cast(int $as) { return self::$inner; }
}
stream_wrapper_register('reconnecting', Reconnecting::class);
$wrapped = fopen('reconnecting://', 'r');
for ($round = 0; $round < 2; $round++) {
    Reconnecting::$inner = popen('echo', 'r');
    $loop->go(fn() => show_error(fn() => $poller->readable($wrapped, 10)));
    $loop->run();
    pclose(Reconnecting::$inner);
}

echo "-- a Poller in a cycle is collected, with its descriptors\n";
gc_collect_cycles();
$before = count(scandir('/proc/self/fd'));
for ($count = 0; $count < 50; $count++) {
    new SmallLoop();
}
gc_collect_cycles();
var_dump(count(scandir('/proc/self/fd')) - $before);
?>
--EXPECT--
-- past 1024, and more at once than one epoll_wait reports
1100 woke
-- a number is reused while a child keeps the old, readable, file open
UnderflowException: out of time
UnderflowException: out of time
bool(true)
-- a wrapper replaces the stream that it casts to
no exception
no exception
-- a Poller in a cycle is collected, with its descriptors
int(0)
