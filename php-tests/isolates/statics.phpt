--TEST--
Each isolate has its own static properties and static variables
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php', '-d', 'phasync.preempt_interval=0.001');
__halt_compiler();

enum Suit { case Hearts; }
trait Counts { static $count = 0; static function next() { static $calls = 0; return ++$calls; } }
class Base { const START = 7; static $list = []; static string $text = 'a'; static ?int $unset; private static $hidden = 0;
    static function hide($value = null) { return self::$hidden = $value ?? self::$hidden; }
    static function remember($value) { static $all = []; $all[] = $value; return $all; } }
class Child extends Base { static string $text = 'b'; }
class One { use Counts; }
class Two { use Counts; }
class Late { static float $number = Base::START; static $suit = Suit::Hearts; static $pair = [Base::START, LATE]; }
class Alias { static int $first = 1; static int $second = 0; static $object; }
#[phasync\Shared] class Common { static $count = 0; static function next() { static $calls = 0; return ++$calls; } }
class Partly { #[phasync\Shared] static $common = 0; static $own = 0; }
#[phasync\Shared] function common() { static $calls = 0; return ++$calls; }
function counter() { static $calls = 0; return ++$calls; }
function held() { static $value = 0; while (true) { yield ++$value; } }
define('LATE', 8);

show('inherited', in_isolates(2, function ($me) {
    Child::$list[] = $me; Child::$text .= $me; Base::hide($me); Child::remember($me); Base::$unset = $me;
    phasync::yield();
    return [Base::$list, Child::$text, Base::$text, Base::hide(), Base::remember(0), Base::$unset];
}), [Base::$list, Child::$text, Base::hide(), Base::remember(0), isset(Base::$unset)]);

show('traits', in_isolates(2, function ($me) {
    One::$count += $me; One::next(); phasync::yield();
    return [One::$count, Two::$count, One::next(), Two::next()];
}));

show('constant expressions', in_isolates(2, function ($me) {
    if ($me === 1) { [Late::$number, Late::$suit, Late::$pair[0]] = [0.5, null, 0]; }
    phasync::yield();
    return [Late::$number, Late::$suit?->name, Late::$pair];
}), Late::$number);

counter();
Alias::$second = &Alias::$first;
$outside = &Alias::$first;
show('references', in_isolates(2, function ($me) {
    $mine = &Base::$list; $mine[] = $me; Alias::$first += $me;
    phasync::yield();
    $mine[] = 0;
    try { $typed = &Alias::$second; $typed = 'text'; } catch (TypeError) { $typed += 10; }
    return [Base::$list, Alias::$first, counter(), counter()];
}), $outside, Base::$list, counter());

$closure = counter(...);
show('closures', in_isolates(2, fn() => [$closure(), phasync::yield(), $closure()]), isolated(fn() => counter(...))());
show('reflection', in_isolates(2, function ($me) {
    (new ReflectionProperty(Base::class, 'hidden'))->setValue(null, $me); phasync::yield();
    return Base::hide();
}));
$generator = isolated(function () { ($generator = held())->current(); return $generator; });
show('a generator that outlives its isolate', $generator->send(null), held()->current());

show('shared', in_isolates(2, fn() => [++Common::$count, Common::next(), ++Partly::$common, ++Partly::$own, common()]));

Alias::$object = new ArrayObject();
in_isolates(2, fn($me) => Alias::$object[] = $me);
show('objects are shared', Alias::$object->getArrayCopy());

[$early, $late] = [new phasync\Isolate(), new phasync\Isolate()];
Base::$text = 'first';
$early->run(fn() => Base::$list = ['kept']);
Base::$text = 'second';
$late->run(fn() => null);
Base::$text = 'third';
$read = fn() => [Base::$text, Base::$list];
show('it starts from the outside, and lasts', $early->run($read), $late->run($read), $early->run(fn() => [$late->run($read), $read()]), $read());

show('all that it starts', in_isolates(2, function ($me) {
    Base::$text = "$me";
    $read = function () { phasync::yield(); return Base::$text; };
    $foreign = new Fiber(function () { Fiber::suspend(); return Base::$text; });
    $foreign->start();
    $started = [phasync::go($read), phasync::go(fn() => phasync::scope($read)), phasync::task((function () use ($read) {
        yield; $text = Base::$text . $read(); yield phasync\Op::sleep(0.001);
        return $text . (yield phasync\Op::await(yield phasync\Op::spawn((fn() => Base::$text . yield)())));
    })())];
    $results = array_map(phasync::await(...), $started);
    $foreign->resume();
    return implode([...$results, $foreign->getReturn()]);
}));

show('preempted', in_isolates(3, function ($me) {
    for ($end = hrtime(true) + 30e6, $sum = 0, One::$count = 0; hrtime(true) < $end;) {
        for ($i = 0; $i < 1000; $i++) { One::$count += $me; $sum += $me; }
    }
    return One::$count === $sum;
}));

show('anonymous and conditional', in_isolates(2, function ($me) {
    $object = new class { static $value = 0; };
    if (!function_exists('conditional')) { function conditional() { static $calls = 0; return ++$calls; } }
    $object::$value += $me; conditional(); phasync::yield();
    return [$object::$value, conditional()];
}));
$file = code_file('if (true) { function fragile() { static $calls = 0; return ++$calls; } } fragile(); phasync::yield(); fragile();');
show('a table that the engine frees', in_isolates(2, function ($me) use ($file) {
    $me === 1 ? include $file : fragile();
    phasync::sleep(0.001);
    $first = fragile(); phasync::yield();
    return fragile() - $first;
}));

$files = [
    'Loaded' => code_file('class Loaded { static $setup = [], $own = 0; static function calls() { static $calls = 0; return ++$calls; } }
        Loaded::$setup[] = "by its file"; Loaded::calls(); Base::$text = "not its own";'),
    'Outside' => code_file('class Outside { static $setup = 0; } Outside::$setup = 1;'),
];
$read = fn() => [Loaded::$setup, Loaded::$own++, Loaded::calls(), Base::$text];
spl_autoload_register(fn($class) => require $files[$class]);
class_exists('Outside');
show('as its file left it', isolated($read), $early->run($read), isolated($read), $read(), $early->run(fn() => Outside::$setup));

$preload = code_file('class Preloaded { static $value = [Preloaded::START]; const START = 1; static function calls() { static $calls = 0; return ++$calls; } }');
echo run_php('require_once "' . ini_get('auto_prepend_file') . '";
    show("preloaded", in_isolates(2, fn($me) => [Preloaded::$value[] = $me, Preloaded::calls(), phasync::yield(), Preloaded::$value, Preloaded::calls()]));',
    '-d', 'opcache.enable_cli=1', '-d', "opcache.preload=$preload", '-d', 'opcache.preload_user=' . posix_getpwuid(posix_geteuid())['name'])[0];

show('a forked child', isolated(function () {
    Base::$text = 'the parent';
    return phasync::fork(fn() => [Base::$text, phasync::await(phasync::task((fn() => Base::$text . yield)())), isolated(fn() => Base::$text)]);
}));
?>
--EXPECT--
inherited: [[[1],"b1","a",1,[1,0],1],[[2],"b2","a",2,[2,0],2]] [[],"b",0,[0],false]
traits: [[1,0,2,1],[2,0,2,1]]
constant expressions: [[0.5,null,[0,8]],[7.0,"Hearts",[7,8]]] 7.0
references: [[[1,0],12,2,3],[[2,0],13,2,3]] 1 [] 2
closures: [[3,null,4],[3,null,4]] 3
reflection: [1,2]
a generator that outlives its isolate: 2 1
shared: [[1,1,1,1,1],[2,2,2,1,2]]
objects are shared: [1,2]
it starts from the outside, and lasts: ["first",["kept"]] ["second",[]] [["second",[]],["first",["kept"]]] ["third",[]]
all that it starts: ["111111","222222"]
preempted: [true,true,true]
anonymous and conditional: [[1,2],[2,2]]
a table that the engine frees: [1,1]
as its file left it: [["by its file"],0,2,"not its own"] [["by its file"],0,2,"first"] [["by its file"],0,2,"third"] [["by its file"],0,2,"third"] 1
preloaded: [[1,1,null,[1,1],2],[2,1,null,[1,2],2]]
a forked child: ["the parent","the parent","third"]
