--TEST--
A coroutine waits for a class or a require_once file that another is loading
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php');
__halt_compiler();

$files = array_map(code_file(...), [
    'Plain' => 'class Plain {}',
    'InIsolates' => 'class InIsolates {}',
    'Base' => 'abstract class Base {}',
    'Contract' => 'interface Contract {}',
    'Child' => 'class Child extends Base implements Contract {}',
    'Filled' => 'class Filled { static $value = "half"; } usleep(1000); Filled::$value = "whole";',
    'Constants' => 'class Constants { const A = Other::B . "a"; }',
    'Other' => 'class Other { const B = "b"; }',
    'Cancelled' => 'class Cancelled {}',
    'Awaited' => 'class Awaited {}',
    'Starter' => 'class Starter {} $GLOBALS["fromChild"] = phasync::await(phasync::go(fn() => [usleep(100), new Starter() instanceof Starter][1]));',
    'Top' => 'class Top { function m(): Middle {} }',
    'Middle' => 'class Middle extends Top { function m(): Bottom {} }',
    'Bottom' => 'class Bottom extends Middle {}',
    'ForAnonymous' => 'class ForAnonymous {}',
]);
#[phasync\Shared]
class Log { static $loaded = []; }
spl_autoload_register(function ($class) use ($files) {
    Log::$loaded[] = $class;
    usleep(1000);
    isset($files[$class]) && require $files[$class];
});
function loaded(): string { return implode(' ', array_splice(Log::$loaded, 0)); }
function attempt(Closure $fn) { try { return $fn(); } catch (Throwable $error) { return $error::class; } }

show('a class', together(3, fn() => (new Plain())::class), loaded());
show('in isolates', in_isolates(3, fn() => (new InIsolates())::class), loaded());
show('none', together(2, fn() => class_exists('Missing')), loaded());
show('while it is linked', together(8, fn($me) => [usleep(500 * ($me - 1)), new Child() instanceof Contract][1]), loaded());
show('while its file runs', together(6, fn($me) => [usleep(500 * ($me - 1)), Filled::$value][1]), loaded());
show('in a constant', together(6, fn($me) => [usleep(500 * ($me - 1)), Constants::A][1]), loaded());
show('its file awaits a coroutine that uses it', together(2, fn() => class_exists('Starter')), $fromChild, loaded());
show('classes that need each other', together(3, fn($me) => class_exists(['Middle', 'Bottom', 'Top'][$me - 1])), count(Log::$loaded));
loaded();
show('the parent of an anonymous class', together(3, fn() => new class extends ForAnonymous {} instanceof ForAnonymous), loaded());

show('the loader is cancelled', phasync::run(function () {
    [$first, $second] = array_map(fn() => phasync::go(attempt(...), [fn() => class_exists('Cancelled')]), [1, 2]);
    phasync::cancel($first);
    return [phasync::await($first), phasync::await($second)];
}), loaded());
show('the waiter is cancelled', phasync::run(function () {
    [$first, $second] = array_map(fn() => phasync::go(attempt(...), [fn() => class_exists('Awaited')]), [1, 2]);
    phasync::cancel($second);
    return [phasync::await($first), phasync::await($second)];
}), loaded());

$file = code_file('usleep(1000); define("WHOLE", true); return "ran";');
show('a file', together(3, fn() => [require_once $file, defined('WHOLE')]));

$pair = [code_file('usleep(1000); require_once $GLOBALS["pair"][1];'), code_file('usleep(1000); require_once $GLOBALS["pair"][0];')];
show('files that need each other', together(2, fn($me) => require_once $pair[$me - 1]));

$outer = code_file('return phasync::await(phasync::go(fn() => require_once __FILE__));');
show('a file that awaits a coroutine that needs it', together(1, fn() => require_once $outer));

$file = code_file('usleep(1000); return "ran";');
show('a file whose loader is cancelled', phasync::run(function () use ($file) {
    [$first, $second] = array_map(fn() => phasync::go(attempt(...), [fn() => require_once $file]), [1, 2]);
    phasync::cancel($first);
    return [phasync::await($first), phasync::await($second), require_once $file];
}));

$permit = new phasync\Semaphore(1);
$file = code_file('$GLOBALS["permit"]->with(fn() => null);');
try {
    together(2, fn($me) => $me === 1 ? $permit->with(fn() => [usleep(1000), require_once $file]) : require_once $file);
} catch (phasync\DeadlockException $error) {
    show('a deadlock', str_contains($error->getMessage(), 'that another coroutine is loading'));
}
show_leftovers();
?>
--EXPECT--
a class: ["Plain","Plain","Plain"] "Plain"
in isolates: ["InIsolates","InIsolates","InIsolates"] "InIsolates"
none: [false,false] "Missing Missing"
while it is linked: [true,true,true,true,true,true,true,true] "Child Base Contract"
while its file runs: ["whole","whole","whole","whole","whole","whole"] "Filled"
in a constant: ["ba","ba","ba","ba","ba","ba"] "Constants Other"
its file awaits a coroutine that uses it: [true,true] true "Starter"
classes that need each other: [true,true,true] 3
the parent of an anonymous class: [true,true,true] "ForAnonymous"
the loader is cancelled: ["phasync\\CancelledException",true] "Cancelled Cancelled"
the waiter is cancelled: [true,"phasync\\CancelledException"] "Awaited"
a file: [["ran",true],[true,true],[true,true]]
files that need each other: [1,1]
a file that awaits a coroutine that needs it: [true]
a file whose loader is cancelled: ["phasync\\CancelledException","ran",true]
a deadlock: true
loop empty
