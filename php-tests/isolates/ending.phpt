--TEST--
When an isolate ends, what it held is released at once, and its destructors run in it
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php');
__halt_compiler();

class App { static $name = 'outside'; static $container; #[phasync\Shared] static $kept; }
class Noisy {
    public $other;
    function __construct(public $what) {}
    function __destruct() { echo "$this->what ends in ", App::$name, "\n"; }
}
function cycle($what) { $object = new Noisy($what); $object->other = [fn() => $object]; return $object; }
gc_disable();

$isolate = new phasync\Isolate();
$result = $isolate->run(function () {
    App::$name = 'its isolate';
    App::$container = cycle('a static');
    $GLOBALS['own'] = cycle('a global');
    cycle('garbage');
    spl_autoload_register([cycle('an autoloader'), '__destruct']);
    App::$kept = cycle('a shared static');
    register_shutdown_function(function ($argument) {
        echo "shutdown in ", App::$name, " with $argument\n";
        register_shutdown_function(fn() => print("one that it registers\n"));
    }, 'an argument');
    return cycle('the result');
});
$bystander = new phasync\Isolate();
$bystander->run(function () { App::$name = 'the bystander'; cycle('garbage of another'); });
echo "unset\n";
ob_start(); unset($isolate); $lines = explode("\n", trim(ob_get_clean()));
[$first, $rest] = [array_slice($lines, 0, 2), array_slice($lines, 2)];
sort($rest);
echo implode("\n", [...$first, ...$rest]), "\n";
show('what others hold is whole', App::$kept->other[0]()->what, $result->other[0]()->what);
echo "the collector, in a third\n";
isolated(function () { App::$name = 'a third'; gc_collect_cycles(); });
$bystander->close();
show_error(fn() => $bystander->run(fn() => 1));
($busy = new phasync\Isolate())->run(fn() => show_error($busy->close(...)));
$busy->close();

$weak = isolated(function () {
    App::$container = $container = new ArrayObject();
    $container['self'] = $container;
    $container['generator'] = (function () use ($container) { try { yield; } finally { echo "a generator's finally\n"; } })();
    $container['generator']->current();
    flock($container['lock'] = fopen(__FILE__, 'r'), LOCK_EX);
    return WeakReference::create($container);
});
show('freed, with its lock', $weak->get(), flock(fopen(__FILE__, 'r'), LOCK_EX | LOCK_NB));

isolated(function () {
    App::$name = 'its isolate';
    $object = new class { public $self; function __destruct() { App::$kept = $this; cycle('what a destructor made'); } };
    $object->self = $object;
});
show('brought back', App::$kept->self === App::$kept);

$failing = new phasync\Isolate();
$failing->run(function () {
    App::$name = 'its isolate';
    App::$container = new Noisy('the rest');
    register_shutdown_function(function () { phasync::sleep(0.001); throw new DomainException('from a shutdown function that waits'); });
});
show_error($failing->close(...));

$outer = new Noisy('an object of the outside');
App::$container = $outer;
isolated(fn() => 1);
App::$container = $outer = null;
echo "no isolate, and nothing is held back\n";

$before = null;
for ($i = 0; $i < 20_000; $i++) {
    $before = $i === 1000 ? memory_get_usage() : $before;
    $each = new phasync\Isolate();
    $each->run(function () use ($i) {
        App::$container = $object = new stdClass(); $object->self = $object; $object->text = str_repeat('x', $i % 100);
        ini_set('precision', '5'); date_default_timezone_set('Asia/Tokyo'); set_exception_handler(fn() => $object);
        spl_autoload_register(fn() => $object);
    });
}
echo memory_get_usage() - $before < 20_000 ? "flat\n" : 'grew by ' . (memory_get_usage() - $before) . "\n";

$each->close();
$result->other = App::$kept = null;
unset($result);
gc_collect_cycles();
isolated(function () {
    App::$name = 'its isolate';
    register_shutdown_function(fn() => print('after exit(), in ' . App::$name . "\n"));
    exit();
});
?>
--EXPECT--
unset
shutdown in its isolate with an argument
one that it registers
a global ends in its isolate
a static ends in its isolate
an autoloader ends in its isolate
garbage ends in its isolate
what others hold is whole: "a shared static" "the result"
the collector, in a third
garbage of another ends in the bystander
LogicException: This Isolate is closed: make a new one
LogicException: This Isolate is running: close it once its run() has returned
a generator's finally
freed, with its lock: null true
what a destructor made ends in its isolate
brought back: true
the rest ends in its isolate
DomainException: from a shutdown function that waits
an object of the outside ends in outside
no isolate, and nothing is held back
flat
the result ends in outside
a shared static ends in outside
after exit(), in its isolate
