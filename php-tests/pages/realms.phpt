--TEST--
Each page has its own functions, classes, constants and statics, with OPcache, without it and with preloading
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    // Each request waits until the other has come as far.
    'meet.inc' => '<?php function meet($step) { touch("met.$_GET[round].$step.$_GET[u]"); while (count(glob("met.$_GET[round].$step.*")) < 2) usleep(1000); }
        spl_autoload_register(fn ($class) => require is_file("$_GET[u]/$class.inc") ? "$_GET[u]/$class.inc" : "$class.inc");',
    'ann/Config.inc' => '<?php class Config { const DATABASE = "ann_db"; } function greet() { return "hi"; }',
    'bob/Config.inc' => '<?php class Config { const DATABASE = "bob_db"; } function greet() { return "yo"; }',
    'Auth.inc' => '<?php class Auth { static $user; const PREFIX = TENANT . "_"; public $name = TENANT; static function count() { static $n = 0; return ++$n; } } Auth::$user = $_GET["u"];',
    'Suit.inc' => '<?php enum Suit: string { case Own = "own"; const OF = TENANT; }',
    'preload.inc' => '<?php class Early { static $seen = []; const OF = TENANT; static function count() { static $n = 0; return ++$n; } } function early() { static $n = 0; return ++$n; }',
    'names.php' => 'require "meet.inc"; define("TENANT", $_GET["u"]); class_exists("Early", false) || require "preload.inc";
        $before = get_declared_classes(); meet(1);
        class_alias("Early", "Driver"); eval("function made() { return \'$_GET[u]\'; }");
        Early::$seen[] = Auth::$user; Auth::count(); early(); Early::count(); meet(2);
        echo Config::DATABASE, " ", greet(), " ", Auth::$user, " ", Auth::PREFIX, (new Auth)->name, " ", Suit::from("own")::OF, " ", made(), " ", Early::OF, " ";
        echo json_encode([Auth::count(), early(), Early::count(), Early::$seen, array_values(array_diff(get_declared_classes(), $before, ["driver"])), defined("STDIN")]);',
    'library.php' => 'require "meet.inc"; define("TENANT", $_GET["u"]);
        class Result { function __destruct() { $GLOBALS["ended"][] = Config::DATABASE; } }
        class Promise { function then($resolve) { $resolve(greet()); } }
        class Counter { static $n = 1; }
        phasync::go(function () { meet(1); return new Result(); });
        $names = phasync::all([fn () => Auth::$user, function () { meet(2); return Config::DATABASE; }]);
        $task = phasync::await(phasync::task((function () { yield phasync\Op::sleep(0.001); return Auth::PREFIX; })()));
        $inner = (new phasync\Isolate())->run(function () { Counter::$n += 10; meet(3); return Counter::$n . Auth::$user; });
        while (!isset($ended)) usleep(1000);
        echo json_encode([$names, phasync::await(new Promise()), $task, $inner, Counter::$n, $ended]);',
    'collector.php' => 'require "meet.inc";
        class Cycle { public $self; function __construct() { $this->self = $this; } function __destruct() { echo "bye ", greet(), " "; } }
        Config::DATABASE; ob_start(fn ($text) => strtoupper($text)); new Cycle(); meet(1);
        $_GET["u"] === "bob" && gc_collect_cycles(); meet(2); echo "then "; gc_collect_cycles(); echo "done";',
    'order.php' => 'require "meet.inc";
        class Named { static $all; function __construct(public $name) { self::$all[$name] = $this; } function __destruct() { echo $this->name; } }
        new Named("a"); new Named("b"); new Named("c"); unset(Named::$all["a"]); meet(1); new Named("d"); meet(2); new Named("e"); echo "|";',
    'modules.php' => 'declare(ticks=1); require "meet.inc"; $u = $_GET["u"]; $ticks = [];
        if ($u === "ann") {
            spl_autoload_extensions(".class.php");
            register_tick_function(function () use (&$ticks) { $ticks[$_GET["u"]] = true; });
            libxml_set_external_entity_loader(fn () => fopen("data:,<!ENTITY who \'ann\'>", "r"));
            session_start();
        }
        $id = getmypid(); file_put_contents("report$id", $u); meet(1);
        $page = new DOMDocument(); @$page->loadXML("<!DOCTYPE a SYSTEM \'/none.dtd\'><a>&who;</a>", LIBXML_DTDLOAD | LIBXML_NOENT);
        echo json_encode([spl_autoload_extensions(), array_keys($ticks), (string) $page->documentElement?->textContent, defined("SID"), file_get_contents("report$id"), posix_kill($id, 0), $id === posix_getpid()]);
        meet(2);',
    'wrapper.php' => 'require "meet.inc";
        class Store { static $file, $name; public $context; function stream_open() { return true; } function stream_close() { file_put_contents("closed.$_GET[round].$_GET[u]", self::$name . greet()); } }
        stream_wrapper_register("store", "Store"); Store::$name = Config::DATABASE; Store::$file = fopen("store://", "w"); meet(1); echo "open";',
]);

$settings = getenv('PHASYNC_TEST_SETTINGS') . " -d session.save_path=$root";
$user = posix_getpwuid(posix_geteuid())['name'];
$round = 0;
$answers = [];
foreach (['', '-d opcache.enable=0 -d opcache.jit=off', "-d opcache.preload=$root/preload.inc -d opcache.preload_user=$user"] as $engine) {
    putenv("PHASYNC_TEST_SETTINGS=$settings $engine");
    $server = new Served($root);
    foreach ([1, 2] as $time) {
        $lines = [];
        foreach (['names', 'library', 'collector', 'order', 'modules', 'wrapper'] as $page) {
            $round++;
            $asked = array_map(fn($u) => $server->ask("/$page.php?u=$u&round=$round"), ['ann', 'bob']);
            $lines = [...$lines, ...array_map(fn($it) => "$page: " . reply($it), $asked)];
        }
        $lines[] = implode(', ', array_map(file_get_contents(...), glob("$root/closed.$round.*")));
        $answers[implode("\n", $lines)][] = "$engine $time";
    }
    echo $server->stop();
}
echo count($answers) === 1 ? key($answers) : print_r($answers, true);
?>
--EXPECT--
names: 200 ann_db hi ann ann_ann ann ann ann [2,2,2,["ann"],["Auth","Config","Suit"],false]
names: 200 bob_db yo bob bob_bob bob bob bob [2,2,2,["bob"],["Auth","Config","Suit"],false]
library: 200 [["ann","ann_db"],"hi","ann_","11ann",1,["ann_db"]]
library: 200 [["bob","bob_db"],"yo","bob_","11bob",1,["bob_db"]]
collector: 200 THEN BYE HI DONE
collector: 200 BYE YO THEN DONE
order: 200 a|dbce
order: 200 a|dbce
modules: 200 [".class.php",["ann"],"ann",true,"ann",true,true]
modules: 200 [".inc,.php",[],"",false,"bob",true,true]
wrapper: 200 open
wrapper: 200 open
ann_dbhi, bob_dbyo
