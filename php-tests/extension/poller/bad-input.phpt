--TEST--
Bad input gets an exception that names it
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';
require __DIR__ . '/../../support/SmallLoop.php';

use phasync\ext\Poller;

$poller = (new SmallLoop())->poller;
[$near, $far] = socket_pair();
$closed = tmpfile();
fclose($closed);
$fn = fn() => 0;

foreach ([null, 1, 'php://stdin', [], new stdClass(), $closed, stream_context_create()] as $notStream) {
    show_error(fn() => $poller->readable($notStream));
}
show_error(fn() => $poller->writable($closed));
show_error(fn() => $poller->readable(opendir(__DIR__)));
foreach ([NAN, -1, -INF, 'soon', []] as $time) {
    show_error(fn() => $poller->readable($near, $time));
    show_error(fn() => $poller->poll($time));
}
show_error(fn() => $poller->readable());
show_error(fn() => $poller->poll(0, 0));
show_error(fn() => $poller->readable(timeout: 1));

echo "-- closures\n";
show_error(fn() => new Poller('strlen', $fn, $fn));
show_error(fn() => new Poller($fn, $fn, null));
show_error(fn() => new Poller($fn, $fn));
show_error(fn() => (new Poller(fn() => 'one', $fn, $fn))->readable($near));
show_error(fn() => (new Poller(fn($needed) => 0, $fn, $fn))->readable($near));
show_error(fn() => (new Poller($fn, fn(array $slot) => 0, $fn))->readable($near));
show_error(fn() => $poller->readable($near));

echo "-- the object\n";
show_error(fn() => clone $poller);
show_error(fn() => serialize($poller));
show_error(fn() => unserialize('O:18:"phasync\ext\Poller":0:{}'));
show_error(fn() => $poller->__construct($fn, $fn, $fn));
show_error(fn() => $poller->property = 1);
show_error(fn() => (new ReflectionClass(Poller::class))->newInstanceWithoutConstructor());

echo "-- functions\n";
show_error(fn() => phasync\ext\set_preempt_function('strlen'));
show_error(fn() => phasync\ext\set_preempt_function($fn, NAN));
show_error(fn() => phasync\ext\manage($fn, new stdClass(), $fn, Exception::class));
show_error(fn() => phasync\ext\manage($fn, $poller, $fn, stdClass::class));
?>
--EXPECTF--
TypeError: %s::readable(): Argument #1 ($stream) must be an open stream, null given
TypeError: %s::readable(): Argument #1 ($stream) must be an open stream, int given
TypeError: %s::readable(): Argument #1 ($stream) must be an open stream, string given
TypeError: %s::readable(): Argument #1 ($stream) must be an open stream, array given
TypeError: %s::readable(): Argument #1 ($stream) must be an open stream, stdClass given
TypeError: %s::readable(): Argument #1 ($stream) must be an open stream, a closed or other resource given
TypeError: %s::readable(): Argument #1 ($stream) must be an open stream, a closed or other resource given
TypeError: %s::writable(): Argument #1 ($stream) must be an open stream, a closed or other resource given
ValueError: %s::readable(): Argument #1 ($stream) has no descriptor to wait on
ValueError: %s::readable(): Argument #2 ($timeout) must be a number of seconds that is 0 or more
ValueError: %s::poll(): Argument #1 ($maxTime) must be a number of seconds that is 0 or more
ValueError: %s::readable(): Argument #2 ($timeout) must be a number of seconds that is 0 or more
ValueError: %s::poll(): Argument #1 ($maxTime) must be a number of seconds that is 0 or more
ValueError: %s::readable(): Argument #2 ($timeout) must be a number of seconds that is 0 or more
ValueError: %s::poll(): Argument #1 ($maxTime) must be a number of seconds that is 0 or more
TypeError: %s::readable(): Argument #2 ($timeout) must be of type ?float, string given
TypeError: %s::poll(): Argument #1 ($maxTime) must be of type ?float, string given
TypeError: %s::readable(): Argument #2 ($timeout) must be of type ?float, array given
TypeError: %s::poll(): Argument #1 ($maxTime) must be of type ?float, array given
ArgumentCountError: %s::readable() expects at least 1 argument, 0 given
ArgumentCountError: %s::poll() expects exactly 1 argument, 2 given
ArgumentCountError: %s::readable(): Argument #1 ($stream) not passed
-- closures
TypeError: %s::__construct(): Argument #1 ($getSlot) must be of type Closure, string given
TypeError: %s::__construct(): Argument #3 ($unpark) must be of type Closure, null given
ArgumentCountError: %s::__construct() expects exactly 3 arguments, 2 given
TypeError: The Poller's $getSlot closure must return an int
ArgumentCountError: Too few arguments to function %s
TypeError: %s: Argument #1 ($slot) must be of type array, int given
FiberError: Cannot suspend outside of%sfiber
-- the object
Error: Trying to clone an uncloneable object of class phasync\ext\Poller
Exception: Serialization of 'phasync\ext\Poller' is not allowed
Exception: Unserialization of 'phasync\ext\Poller' is not allowed
Error: A Poller's __construct() cannot be called twice: make a new Poller
Error: Cannot create dynamic property phasync\ext\Poller::$property
ReflectionException: %s cannot be instantiated without invoking its constructor
-- functions
TypeError: %s(): Argument #1 ($fn) must be of type %SClosure, string given
ValueError: %s(): Argument #2 ($minInterval) must be a number of seconds that is 0 or more
TypeError: %s(): Argument #2 ($poller) must be of type phasync\ext\Poller, stdClass given
ValueError: %s(): Argument #4 ($timeoutException) must name a class of Throwable
