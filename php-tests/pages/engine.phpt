--TEST--
Traces, Fibers, the collector and the lists of symbols tell a page nothing of the server, as in a process of its own
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$pages = [
    'handler' => 'set_exception_handler(fn() => throw new Exception("second")); throw new Exception("first");',
    'shutdown' => 'register_shutdown_function(function () { echo count(debug_backtrace()); }); register_shutdown_function("explode");',
    'destructor' => 'class Late { function __destruct() { throw new Exception("late"); } } $late = new Late();',
    'returned' => 'return new class { function __destruct() { echo "freed on line ", debug_backtrace()[0]["line"] ?? "none"; } };',
    'string' => 'class Mute extends Exception { function __toString() { throw new Exception("inner"); } } throw new Mute();',
    'message' => 'class Odd extends Exception { function __construct() { $this->message = new stdClass(); } } throw new Odd();',
    'session' => 'class Lost extends SessionHandler { function write($id, $data): bool { usleep(1000); return false; } }
        session_save_path(__DIR__); session_set_save_handler(new Lost(), false); session_start(); $_SESSION["n"] = 1;
        set_error_handler(fn($level, $text) => print strstr(strstr($text, "Failed"), " using", true) . " " . count(debug_backtrace()));',
    'generator' => 'function held() { try { yield; } finally { usleep(1000); echo "closed"; } } class Kept { static $it; } (Kept::$it = held())->current();',
    'fiber' => 'var_dump(Fiber::getCurrent()); try { Fiber::suspend(); } catch (FiberError) { echo "refused "; }
        $own = new Fiber(fn() => print Fiber::suspend(Fiber::getCurrent())); echo $own->start() === $own ? "own " : "other "; $own->resume("resumed ");
        phasync::run(function () { echo get_debug_type(Fiber::getCurrent()); Fiber::suspend(); });
        register_shutdown_function(fn() => print " " . get_debug_type(Fiber::getCurrent()));',
    'memory' => '$text = str_repeat("x", 5 << 20); var_dump(ini_set("memory_limit", "3M"));',
    'collector' => 'function cycles($count) { while ($count--) { $it = new stdClass(); $it->self = $it; } }
        $show = fn() => print json_encode([gc_enabled(), ini_get("zend.enable_gc"), gc_status()["runs"], gc_status()["collected"]]);
        $show(); gc_disable(); cycles(30000); usleep(1000); $show(); echo gc_collect_cycles(); $show();',
];
$root = site(array_combine(array_map(fn($name) => "$name.php", array_keys($pages)), $pages) + [
    'handled.php' => 'set_exception_handler(fn() => print "handled"); register_shutdown_function(fn() => throw new Exception());',
    'lists.php' => 'class Own {} function own() {} $functions = get_defined_functions();
        $classes = [...get_declared_classes(), ...get_declared_interfaces(), ...get_declared_traits()];
        $classes = array_filter($classes, fn($name) => (new ReflectionClass($name))->isUserDefined());
        echo json_encode([array_values($classes), $functions["user"], in_array("getallheaders", $functions["internal"])]);',
    'off.php' => 'gc_disable(); touch("off"); while (!file_exists("seen")) usleep(1000); var_export(gc_enabled());',
    'on.php' => 'var_export(gc_enabled()); touch("seen");',
    'rooted.php' => 'for ($all = []; gc_status()["roots"] < gc_status()["threshold"] - 200;) { $it = new stdClass(); $all[] = $it; }
        touch("rooted"); while (!file_exists("collected")) usleep(1000);',
    'threshold.php' => '$before = gc_status()["threshold"];
        for ($all = []; gc_status()["runs"] === 0;) { $it = new stdClass(); $all[] = $it; }
        echo gc_status()["threshold"] > $before ? "raised" : "not raised"; touch("collected");',
    'spin.php' => 'register_shutdown_function(function () { touch("spinning"); while (!file_exists("stop")); echo "stopped"; });',
    'stop.php' => 'touch("stop");',
]);
$settings = ['display_errors=1', 'log_errors=0', 'html_errors=0', 'zend.exception_ignore_args=1'];
$answers = [];
foreach (['process', 'isolate'] as $isolation) {
    $server = Served::with($settings, $root, "--isolation=$isolation");
    foreach ([...array_keys($pages), 'collector', 'handled'] as $name) {
        $text = strtr(fetch($server->url, "/$name.php")[2], ["$root/" => '']);
        $answers[$isolation][$name] = preg_replace(['/\s+/', '/usage is \d+/'], [' ', 'usage is N'], trim($text));
    }
}
foreach ($answers['isolate'] as $name => $text) {
    if ($text !== $answers['process'][$name]) {
        say("$name in a process: {$answers['process'][$name]}");
    }
    // Whether the handler gets it depends on PHP's version.
    $name === 'handled' || say("$name: $text");
}
say($server->get('/lists.php'));

$first = $server->ask('/off.php');
wait_until(fn() => file_exists("$root/off"));
say($server->get('/on.php') . ', ' . reply($first));

// A collection that frees nothing raises the threshold, unless it was another page that had filled the list.
$first = $server->ask('/rooted.php');
wait_until(fn() => file_exists("$root/rooted"));
say($server->get('/threshold.php') . ', ' . reply($first) . $server->get('/threshold.php'));

$first = $server->ask('/spin.php');
wait_until(fn() => file_exists("$root/spinning"));
$server->get('/stop.php');
say(reply($first));
echo $server->stop();
?>
--EXPECTF--
handler: Fatal error: Uncaught Exception: second in handler.php:1 Stack trace: #0 [internal function]: {closure%S}() #1 {main} thrown in handler.php on line 1
shutdown: 1 Fatal error: Uncaught ArgumentCountError: explode() expects at least 2 arguments, 0 given in [no active file]:0 Stack trace: #0 [internal function]: explode() #1 {main} thrown in [no active file] on line 0
destructor: Fatal error: Uncaught Exception: late in destructor.php:1 Stack trace: #0 [internal function]: Late->__destruct() #1 {main} thrown in destructor.php on line 1
returned: freed on line 1
string: Fatal error: Uncaught Exception: inner in string.php:1 Stack trace: #0 [internal function]: Mute->__toString() #1 {main} thrown in string.php on line 1
message: Fatal error: Uncaught Error: Object of class stdClass could not be converted to string in [no active file]:0 Stack trace: #0 [internal function]: Exception->__toString() #1 {main} thrown in [no active file] on line 0
session: Failed to write session data 1
generator: closed
fiber: NULL refused own resumed Fiber null
memory: Warning: Failed to set memory limit to 3145728 bytes (Current memory usage is N bytes) in memory.php on line 1 bool(false)
collector: [true,"1",0,0][false,"0",0,0]30000[false,"0",1,30000]
200 [["Own"],["own"],true]
200 true, 200 false
200 not raised, 200 200 raised
200 stopped
