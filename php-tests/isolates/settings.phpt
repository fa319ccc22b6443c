--TEST--
Each isolate has its own globals, autoloaders, handlers and settings
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php');
__halt_compiler();

$name = 'outside';
function rename_to($new) { global $name, $fresh; $name = $new; $fresh = $new; }
show('globals', in_isolates(2, function ($me) {
    $before = $GLOBALS['name']; rename_to("isolate $me"); $_GET['me'] = $me; phasync::yield();
    return [$before, $GLOBALS['name'], $GLOBALS['fresh'], $_GET, eval('return isset($_SERVER["argc"]);')];
}), $name, isset($fresh), $_GET, eval('return isset($_SERVER["argc"]);'));

class Loader { static $log = []; function __construct(public $name) {} function register(...$more) { spl_autoload_register([$this, 'load'], ...$more); return $this; }
    private function load($class) { self::$log[] = $this->name; } }
$outer = (new Loader('outside'))->register();
show('autoloaders', in_isolates(2, function ($me) use ($outer) {
    (new Loader("own $me"))->register(true, $me === 2)->register(); phasync::yield();
    class_exists("Missing$me");
    $count = count(array_filter(spl_autoload_functions(), is_array(...)));
    $removed = (fn() => spl_autoload_unregister([$this, 'load']))->call($outer);
    spl_autoload_call('Missing');
    return [Loader::$log, $count, $removed];
}), class_exists('Missing'), Loader::$log);
isolated(fn() => show_error(fn() => spl_autoload_register('no such function')));
show('a class that it loads', isolated(function () {
    spl_autoload_register(fn($class) => eval("class $class {}"));
    return class_exists('Made');
}), class_exists('Made', false), class_exists('NotMade'));

set_exception_handler('strlen');
show('exception handler', in_isolates(2, function ($me) {
    $inherited = set_exception_handler($me === 1 ? 'trim' : 'md5'); phasync::yield();
    return [$inherited, set_exception_handler(null)];
}), set_exception_handler(null));

ini_set('precision', '5');
show('settings', in_isolates(3, function ($me) {
    match ($me) { 1 => ini_set('precision', '3'), 2 => ini_restore('precision'), 3 => set_include_path('/three') };
    phasync::yield();
    return [(string) M_PI, ini_get('precision'), get_include_path() === '/three'];
}), (string) M_PI);
isolated(fn() => ini_set('open_basedir', '/nowhere'));
show('open_basedir', ini_get('open_basedir'), is_file(__FILE__));

show('regular expressions of mbstring', in_isolates(2, function ($me) {
    $me === 1 && [mb_regex_encoding('EUC-JP'), mb_regex_set_options('i')]; phasync::yield();
    return [mb_regex_encoding(), mb_ereg('a', 'A')];
}), mb_regex_encoding());
class Spy { public $context; function url_stat() { return []; } function stream_open() { $GLOBALS['seen'] = stream_context_get_options($this->context); return false; } }
stream_wrapper_register('spy', Spy::class);
show("libxml's stream context", in_isolates(2, function ($me) {
    $me === 1 && libxml_set_streams_context(stream_context_create(['spy' => ['user' => 'ann']])); phasync::yield();
    @simplexml_load_file('spy://');
    return $GLOBALS['seen'];
}));

date_default_timezone_set('UTC');
umask(0o22);
setlocale(LC_ALL, 'C');
show('defaults', in_isolates(2, function ($me) {
    date_default_timezone_set($me === 1 ? 'Asia/Tokyo' : 'Europe/Oslo');
    umask($me); mb_internal_encoding($me === 1 ? 'ISO-8859-1' : 'UTF-16'); mb_detect_order($me === 1 ? 'UTF-8' : 'ASCII');
    stream_context_set_default(['http' => ['timeout' => $me]]);
    $me === 1 && setlocale(LC_ALL, 'C.UTF-8');
    phasync::yield();
    return [date('e'), umask(), mb_internal_encoding(), mb_detect_order(), stream_context_get_options(stream_context_get_default()), setlocale(LC_TIME, '0')];
}), [date('e'), umask(), mb_internal_encoding(), stream_context_get_options(stream_context_get_default()), setlocale(LC_TIME, '0')]);

function draws() { return [mt_rand(), phasync::yield(), mt_rand()]; }
$alone = fn($seed) => phasync::run(fn() => [mt_srand($seed), draws()][1]);
[$one, $two, $three] = array_map($alone, [1, 2, 3]);
mt_srand(3);
$seeded = in_isolates(4, fn($me) => [$me <= 2 && mt_srand($me), draws()][1]);
show('seeds', $seeded[0] === $one, $seeded[1] === $two, $seeded[2] !== $seeded[3], phasync::run(draws(...)) === $three);

class Wrapper { public $context; function stream_open() { return true; } }
class Filter extends php_user_filter {}
stream_wrapper_register('outer', Wrapper::class);
stream_filter_register('outer', Filter::class);
$has = fn() => [array_values(array_intersect(stream_get_wrappers(), ['outer', 'own'])), array_values(array_intersect(stream_get_filters(), ['outer', 'own']))];
show('wrappers and filters', in_isolates(2, function ($me) use ($has) {
    stream_wrapper_register('own', Wrapper::class); stream_filter_register('own', Filter::class);
    $me === 1 && stream_wrapper_unregister('outer');
    phasync::yield();
    return [...$has(), (bool) fopen('own://', 'r'), (bool) stream_filter_append(fopen('php://memory', 'r'), 'outer')];
}), $has(), (bool) fopen('outer://', 'r'), (bool) stream_filter_append(fopen('php://memory', 'r'), 'outer'));
?>
--EXPECT--
globals: [["outside","isolate 1","isolate 1",{"me":1},true],["outside","isolate 2","isolate 2",{"me":2},true]] "outside" false [] true
autoloaders: [[["outside","own 1","own 1"],2,true],[["own 2","outside","own 2"],2,true]] false ["outside"]
TypeError: spl_autoload_register(): Argument #1 ($callback) must be a valid callback or null, function "no such function" not found or invalid function name
a class that it loads: true true false
exception handler: [["strlen","trim"],["strlen","md5"]] "strlen"
settings: [["3.14","3",false],["3.1415926535898","14",false],["3.1416","5",true]] "3.1416"
open_basedir: "" true
regular expressions of mbstring: [["EUC-JP",true],["UTF-8",false]] "UTF-8"
libxml's stream context: [{"spy":{"user":"ann"}},[]]
defaults: [["Asia/Tokyo",1,"ISO-8859-1",["UTF-8"],{"http":{"timeout":1}},"C.UTF-8"],["Europe/Oslo",2,"UTF-16",["ASCII"],{"http":{"timeout":2}},"C"]] ["UTC",18,"UTF-8",[],"C"]
seeds: true true true true
wrappers and filters: [[["own"],["outer","own"],true,true],[["outer","own"],["outer","own"],true,true]] [["outer"],["outer"]] true true
