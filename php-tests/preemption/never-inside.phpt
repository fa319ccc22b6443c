--TEST--
No switch inside a callback, a magic method, a handler or an uninterruptible function; then one comes
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.002');
__halt_compiler();

class Magic implements IteratorAggregate, ArrayAccess, Countable, JsonSerializable {
    static $b, $seen;
    static function spin() { self::$seen = spin(self::$b); }
    function __get($name) { self::spin(); }
    function __set($name, $value) { self::spin(); }
    function __isset($name) { self::spin(); return false; }
    function __call($name, $arguments) { self::spin(); }
    static function __callStatic($name, $arguments) { self::spin(); }
    function __toString() { self::spin(); return ''; }
    function __clone() { self::spin(); }
    function getIterator(): Iterator { self::spin(); return new EmptyIterator(); }
    function offsetGet(mixed $offset): mixed { return self::spin(); }
    function offsetExists(mixed $offset): bool { return true; }
    function offsetSet(mixed $offset, mixed $value): void {}
    function offsetUnset(mixed $offset): void {}
    function count(): int { self::spin(); return 0; }
    function jsonSerialize(): mixed { return self::spin(); }
    #[phasync\Uninterruptible]
    function atomic() { self::spin(); }
}
#[phasync\Uninterruptible]
function atomic($b) {
    $turns = $b->turns;
    for ($i = 0; $i < 5_000_000; $i++) {}
    Magic::$seen = $turns === $b->turns ? 'no switch' : 'switched';
}
function spinning() { Magic::spin(); yield 1; }
$once = tempnam(sys_get_temp_dir(), 'phasync');
file_put_contents($once, '<?php Magic::spin();');

$places = [
    'usort' => function () { $a = [1, 2]; usort($a, fn() => (int) Magic::spin()); },
    'array_map' => fn() => array_map(Magic::spin(...), [1]),
    'preg_replace_callback' => fn() => preg_replace_callback('/x/', fn() => (string) Magic::spin(), 'x'),
    'a generator that C resumes' => fn() => iterator_to_array(spinning()),
    'a generator that is destroyed' => function () { (function () { try { yield; } finally { Magic::spin(); } })()->current(); },
    'destructor' => function () { new class { function __destruct() { Magic::spin(); } }; },
    'autoloader' => function () { spl_autoload_register($f = fn() => Magic::spin()); class_exists('Missing'); spl_autoload_unregister($f); },
    'require_once' => fn() => require_once $once,
    'error handler' => function () { set_error_handler(fn() => Magic::spin()); echo $undefined; restore_error_handler(); },
    'output handler' => function () { ob_start(fn() => (string) Magic::spin()); ob_end_flush(); },
    'signal handler' => function () { pcntl_async_signals(true); pcntl_signal(SIGUSR1, fn() => Magic::spin()); posix_kill(getmypid(), SIGUSR1); pcntl_signal_dispatch(); },
    '__get' => function () { $m = new Magic(); $x = $m->x; },
    '__set' => function () { $m = new Magic(); $m->x = 1; },
    '__isset' => fn() => isset((new Magic())->x),
    '__call' => fn() => (new Magic())->x(),
    '__callStatic' => fn() => Magic::x(),
    '__toString' => fn() => 'x' . new Magic(),
    '__clone' => fn() => clone new Magic(),
    'getIterator' => function () { foreach (new Magic() as $x) {} },
    'Iterator method' => function () { foreach (new class([1]) extends ArrayIterator { function current(): mixed { return Magic::spin(); } } as $x) {} },
    'offsetGet' => function () { $m = new Magic(); $x = $m[0]; },
    'count' => fn() => count(new Magic()),
    'jsonSerialize' => fn() => json_encode(new Magic()),
    'in Uninterruptible' => fn() => atomic(Magic::$b),
    'under Uninterruptible' => fn() => (new Magic())->atomic(),
    'an Uninterruptible closure' => #[phasync\Uninterruptible] fn() => Magic::spin(),
    'go() under Uninterruptible' => #[phasync\Uninterruptible] fn() => phasync::go(Magic::spin(...)),
    'go() in a callback' => fn() => array_map(fn() => phasync::go(Magic::spin(...)), [1]),
    'a foreign Fiber' => fn() => (new Fiber(Magic::spin(...)))->start(),
];
foreach ($places as $name => $place) {
    beside_another_scope(function ($b) use ($name, $place) {
        Magic::$b = $b;
        Magic::$seen = 'not run';
        $place();
        echo Magic::$seen === 'no switch' ? '' : "$name: " . Magic::$seen . "\n";
        spin_until_switch($b);
    });
}
unlink($once);
echo count($places), " places\n";

echo beside_another_scope(fn(...$arguments) => [ob_start(), spin_until_switch(...$arguments), ob_end_clean()][1]), " with a buffer of its own\n";
ob_start();
echo beside_another_scope(spin_until_switch(...)), " with a buffer from before run()\n";
ob_end_flush();
register_shutdown_function(fn() => print(beside_another_scope(spin_until_switch(...)) . " in a run() of a shutdown function\n"));
?>
--EXPECT--
29 places
switched with a buffer of its own
switched with a buffer from before run()
switched in a run() of a shutdown function
