--TEST--
A call that only forwards does not put preemption off; what else runs under it does. This hangs if one does
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__);
__halt_compiler();

class Count { static $calls = 0; }
function until_preempted() { for ($goal = Count::$calls + 3; Count::$calls < $goal;) {} }
function for_a_while() {
    $calls = Count::$calls;
    for ($end = hrtime(true) + 15e6; hrtime(true) < $end;) {}
    echo $calls === Count::$calls ? 'put off' : 'preempted', "\n";
}
function action(...$arguments) { until_preempted(); }
class Controller {
    function __construct(...$arguments) { $arguments && until_preempted(); }
    function show(...$arguments) { until_preempted(); }
    static function build(...$arguments) { until_preempted(); }
    static function forward($how, ...$arguments) { $how([self::class, 'build'], ...array_values($arguments)); }
}
phasync\ext\set_preempt_function(function () { Count::$calls++; }, 0.001);

// By a variable, since the compiler turns a plain call_user_func() into a direct call.
[$call, $apply] = ['call_user_func', 'call_user_func_array'];
$closure = function (...$arguments) { until_preempted(); };
$ways = [
    fn($all) => $call('action', ...$all),
    fn($all) => $apply([new Controller(), 'show'], $all),
    fn($all) => Controller::forward('forward_static_call', ...$all),
    fn($all) => Controller::forward('forward_static_call_array', array_values($all)),
    fn($all) => $closure->call(new Controller(), ...$all),
    fn($all) => $closure->__invoke(...$all),
    fn($all) => (new ReflectionFunction('action'))->invoke(...$all),
    fn($all) => (new ReflectionFunction($closure))->invokeArgs($all),
    fn($all) => (new ReflectionMethod(Controller::class, 'show'))->invoke(new Controller(), ...$all),
    fn($all) => (new ReflectionMethod(Controller::class, 'build'))->invokeArgs(null, $all),
    fn($all) => (new ReflectionClass(Controller::class))->newInstance(...$all),
    fn($all) => (new ReflectionObject(new Controller()))->newInstanceArgs($all),
    fn($all) => $call($apply, [new ReflectionFunction($closure), 'invoke'], $all),
    fn($all) => $call(...)('action', ...$all),
];
foreach ([null, fn() => true] as $handler) {
    set_error_handler($handler);
    foreach ($ways as $way) {
        array_map(fn($all) => (new Fiber($way))->start($all), [[1], [E_WARNING, 'text', 'file', 4], ['name' => 1]]);
    }
}
echo count($ways), " ways\n";

echo 'an error handler: ';
set_error_handler(function () { set_error_handler(fn() => true); for_a_while(); restore_error_handler(); });
$apply(function (&$reference) {}, [1]);
echo 'an autoloader: ';
spl_autoload_register(function () { for_a_while(); eval('class Late { static function run() {} }'); });
$call('Late::run');
echo 'a destructor: ';
$call(function () { $local = new class { function __destruct() { for_a_while(); } }; });
echo '__call: ';
$call([new class { function __call($name, $arguments) { for_a_while(); } }, 'missing']);
echo 'under array_map: ';
array_map($call, ['for_a_while']);
echo 'Uninterruptible: ';
$call(#[phasync\Uninterruptible] fn() => for_a_while());
?>
--EXPECT--
14 ways
an error handler: put off
an autoloader: put off
a destructor: put off
__call: put off
under array_map: put off
Uninterruptible: put off
