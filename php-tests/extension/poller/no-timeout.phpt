--TEST--
A timeout of null is none
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

[$near, $far] = socket_pair();
$poller = new phasync\ext\Poller(fn() => 1, function (int $slot, float $timeout) use (&$poller) {
    var_dump($timeout === PHP_FLOAT_MAX);
    $poller->poll(null);
}, fn() => print "unparked\n");
$poller->writable($near, null);
$late = proc_open(['sh', '-c', 'sleep 0.1; echo late'], [1 => $far], $pipes);
$poller->readable($near, timeout: null);
echo fgets($near);
?>
--EXPECT--
bool(true)
unparked
bool(true)
unparked
late
