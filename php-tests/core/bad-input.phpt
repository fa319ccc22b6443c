--TEST--
The native Core and its shortcuts refuse what they cannot use
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

use phasync\Internal\Core\{Coroutine, Status};

$core = phasync\Internal\Loop::$core;
show_error(fn() => $core->wake(new stdClass()));
show_error(fn() => $core->suspend(Status::Parked));
show_error(fn() => $core->block(1));
show_error(fn() => new class(new Coroutine()) extends phasync\ext\Core {});
show_error(fn() => (new ReflectionClass($core))->newInstanceWithoutConstructor()->caller());
$record = new Coroutine();
$record->fiber = new Fiber(fn() => 1);
show_error(fn() => $core->resume($record));
[$record->fiber, $record->timer, $record->wait] = ['no Fiber', PHP_INT_MIN, 1.5];
$core->clearTimer($record);
var_dump($core->resume($record), $core->wake($record));
$core->current = null;
show_error(fn() => (new class extends phasync\ext\Receiver {})->read());

phasync::run(function () {
    show_error(fn() => phasync::go('strlen'));
    show_error(fn() => phasync::go(fn() => 1, 'no array'));
    echo phasync::await(phasync::go(args: ['b' => 2, 'a' => 1], fn: fn($a, $b) => "$a$b\n"));
    phasync::channel($read, $write, 1);
    $write->write('more arguments than it takes', null, 'as a PHP method allows');
    echo $read->read(timeout: 1), "\n";
    show_error(fn() => $read->read(-1));
});
show_leftovers();
?>
--EXPECTF--
TypeError: phasync\ext\Core::wake(): Argument #1 ($waiter) must be a coroutine, %s given
FiberError: Cannot suspend outside of a fiber
LogicException: Cannot wait outside a coroutine: call this inside phasync::run()
Error: A process has one Core
%s
FiberError: Cannot resume a fiber that is not suspended
enum(phasync\Internal\Core\Status::NoFiber)
bool(false)
Error: This version of the phasync library does not fit the extension: install both from one release
TypeError: %sgo(): Argument #1 ($fn) must be of type Closure, string given
TypeError: %sgo(): Argument #2 ($args) must be of type array, string given
12
more arguments than it takes
ValueError: Argument $timeout must be a number of seconds that is 0 or more
loop empty
