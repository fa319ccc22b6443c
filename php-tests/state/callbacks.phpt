--TEST--
A blocking call parks in any PHP code that C has called, and the C function goes on as if nothing had happened
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php');
__halt_compiler();

$parked = $most = 0;
function nap($result = null) {
    global $parked, $most;
    $most = max($most, ++$parked);
    usleep(1);
    $parked--;
    return $result;
}

class Magic implements IteratorAggregate, ArrayAccess, Countable, JsonSerializable {
    function __construct(public $value = 'v') {}
    function __get($name) { return nap($name); }
    function __set($name, $value) { nap(); }
    function __isset($name) { return nap(true); }
    function __unset($name) { nap(); }
    function __call($name, $arguments) { return nap($arguments); }
    function __toString() { return nap($this->value); }
    function __clone() { nap(); }
    function __debugInfo() { return nap([$this->value]); }
    function __serialize() { return nap([$this->value]); }
    function __unserialize($data) { $this->value = nap($data[0]); }
    function getIterator(): Iterator { return nap(new class([1, 2]) extends ArrayIterator { function current(): mixed { return nap(parent::current()); } }); }
    function offsetExists($key): bool { return nap(true); }
    function offsetGet($key): mixed { return nap($key); }
    function offsetSet($key, $value): void { nap(); }
    function offsetUnset($key): void { nap(); }
    function count(): int { return nap(2); }
    function jsonSerialize(): mixed { return nap($this->value); }
}
class Old implements Serializable {
    function __construct(public $value) {}
    function serialize() { return serialize(nap($this->value)); }
    function unserialize($data) { $this->value = unserialize(nap($data)); }
    function __serialize() { return [$this->serialize()]; }
    function __unserialize($data) { $this->unserialize($data[0]); }
}
class Sleeper { function __construct(public $value) {} function __sleep() { return nap(['value']); } function __wakeup() { nap(); } }
class Recursive { function __get($name) { nap(); $inner = $this->$name ?? 'guarded'; nap(); return [$inner, $this->$name ?? 'guarded']; } }
class Elsewhere implements JsonSerializable { static $items; function jsonSerialize(): mixed { return self::$items; } }
class Wrapper {
    public $context, $rest;
    function stream_open($path) { $this->rest = nap($path); return true; }
    function stream_read() { [$read, $this->rest] = [nap($this->rest), '']; return $read; }
    function stream_eof() { return $this->rest === ''; }
    function url_stat() { return nap(false); }
    function stream_stat() { return []; }
    function stream_set_option() { return false; }
}
stream_wrapper_register('slow', Wrapper::class);

// These are shared, so one coroutine meets the engine's marks for another.
$shared = new Magic();
$recursive = new Recursive();
$tree = ['list' => [$shared, [new Magic([$shared])]], 'object' => (object) ['in' => [$shared]], 'storage' => new ArrayObject([$shared])];
Elsewhere::$items = [[$shared], rand(1, 1)];
[$left, $right] = [[[$shared, rand(1, 1)]], [['v', rand(1, 1)]]];
$order = fn($me) => fn($a, $b) => nap($me % 2 ? $a <=> $b : $b <=> $a);
$output = function (Closure $print) { ob_start(); $print(); return ob_get_clean(); };

$cases = [
    'properties' => function () use ($shared) { $shared->x = 1; unset($shared->x); return [$shared->x, isset($shared->x), $shared->y ?? null]; },
    'a guard still holds for its own coroutine' => fn() => $recursive->x,
    'methods' => fn($me) => [$shared->call($me), "$shared", (clone $shared)->value],
    'interfaces' => function ($me) use ($shared) { $shared[1] = 1; unset($shared[1]); return [$shared[$me], isset($shared[1]), count($shared), [...$shared]]; },
    'usort' => function ($me) use ($order) { $list = [3, 1, $me, 2, 5]; usort($list, $order($me)); return $list; },
    'uksort' => function ($me) use ($order) { $list = [3 => 0, 1 => 0, 7 => 0]; uksort($list, $order($me)); return $list; },
    'a sort in a sort' => function ($me) use ($order) {
        $list = [[2, 9], [1, 4], [3, 0]];
        usort($list, function ($a, $b) use ($me, $order) { usort($a, $order($me)); usort($b, $order($me)); return $a <=> $b; });
        return $list;
    },
    'array_udiff' => fn($me) => array_udiff([1, 2, 3, 4], [$me, 4], $order($me)),
    'ArrayObject::uasort' => function ($me) use ($order) { $list = new ArrayObject([2, 3, 1]); $list->uasort($order($me)); return (array) $list; },
    'a sort by __toString' => function ($me) { $list = [new Magic('b'), new Magic("a$me")]; sort($list, SORT_STRING); return array_column($list, 'value'); },
    'array_walk_recursive' => function ($me) { $list = [[1, [2]], 3]; array_walk_recursive($list, function (&$item) use ($me) { $item = nap($item * $me); }); return $list; },
    'four arguments' => fn($me) => array_map(fn($a, $b, $c, $d) => nap($a + $d), [$me], [2], [3], [4]),
    'preg_replace_callback' => fn($me) => preg_replace_callback('/(\d)(x+)/', fn($match) => nap($match[1]) . preg_match('/(x)/', $match[2]), str_repeat(str_repeat('.', $me) . $me . str_repeat('x', $me), 3)),
    'preg_replace_callback_array' => fn($me) => preg_replace_callback_array(['/a+/' => fn($match) => nap(strlen($match[0]))], str_repeat('a', $me) . '-a'),
    'mb_ereg_replace_callback' => fn($me) => mb_ereg_replace_callback('a', fn($match) => nap($me), 'aAa', $me % 2 ? 'i' : ''),
    'serialize' => function ($me) { $one = new stdClass(); return serialize([$one, new Magic($me), new Old([$one]), new Sleeper($one), $one]); },
    'unserialize' => function ($me) { $one = (object) [$me]; $copy = unserialize(serialize([$one, new Magic($me), new Sleeper($one), $one])); return [$copy[0] === $copy[3], $copy[2]->value === $copy[0], $copy[1]->value]; },
    'json_encode' => fn($me) => [json_encode($tree, $me % 2 ? JSON_PRETTY_PRINT : 0), json_last_error()],
    'json_encode of a result' => fn() => json_encode([new Elsewhere()]),
    'print_r' => fn() => print_r($tree, true),
    'var_dump' => fn() => $output(fn() => var_dump($tree)),
    'a comparison' => fn() => [$left == $right, in_array($right, [$left]), in_array($left, [$right])],
    'filter_var' => fn($me) => filter_var($left, FILTER_CALLBACK, ['options' => fn($text) => nap("$text$me")]),
    'an XML parser' => function ($me) {
        xml_set_element_handler($parser = xml_parser_create(), function ($parser, $name) use (&$names) { $names[] = nap($name); }, null);
        xml_parse($parser, "<a$me><b/><c$me/></a$me>", true);
        return $names;
    },
    'a stream wrapper' => fn($me) => [file_get_contents("slow://same"), file_get_contents("slow://$me")],
    'an error handler under a constructor that throws' => function ($me) {
        try { $file = $me % 2 ? new SplFileObject("slow://$me") : nap(); } catch (Exception $error) { return $error::class; }
        return @fopen('/no/such/file', 'r');
    },
    'an error handler under the compiler' => function ($me) {
        set_error_handler(fn() => nap(true));
        return eval("\$f = function (\$a = 1, \$b) { foreach ([1, 2] as \$c) { if (\$c) { break; } } return \$b + $me; }; return \$f(0, 1) . __LINE__;");
    },
];
foreach ($cases as $name => $case) {
    $alone = array_map(fn($me) => together(1, fn() => $case($me))[0], [1, 2, 3, 4]);
    $most = 0;
    $mixed = together(4, $case);
    if ($mixed !== $alone || $most !== 4) {
        show($name, $most, $alone, $mixed);
    }
}
echo count($cases), " cases\n";

$list = [3, 1, 2];
usort($list, function ($a, $b) use ($cases) { together(3, $cases['usort']); return $a <=> $b; });
show('a run() in a comparator', $list);
show('a run() in a match', preg_replace_callback('/b+/', fn() => count(together(3, $cases['preg_replace_callback'])), 'abbcbd'));

show('array_multisort', together(3, function ($me) {
    [$list, $other] = [[new Magic('b'), new Magic('a')], [$me, 0]];
    array_multisort($list, SORT_STRING, $other);
    return $other;
}));
?>
--EXPECT--
27 cases
a run() in a comparator: [1,2,3]
a run() in a match: "a3c3d"
array_multisort: [[0,1],[0,2],[0,3]]
