--TEST--
Every shape of loop is preempted, again and again. This hangs if one is not
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.002');
__halt_compiler();

function add($x) { return $x + 1; }
function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }
function hashes() { while (true) { yield md5(str_repeat('x', 50_000)); } }
function numbers() { for ($i = 0; ; $i++) { yield $i; } }
function delegated() { yield from numbers(); }
function inner($b) { while ($b->turns < $b->goal) {} return 1; }
function innerGenerator($b) { yield 1; while ($b->turns < $b->goal) { add(1); } yield 2; }
function replaced($s) { return strlen(str_replace('x', 'yy', $s)); }
function variadic(...$all) { return inner($all[0]); }
#[phasync\Uninterruptible]
function atomic() { for ($i = 0; $i < 20_000; $i++) { add($i); } }
class Thing implements Iterator {
    public $n = 0;
    function method($x) { return $x + $this->n; }
    function __get($name) { for ($i = 0; $i < 20_000; $i++) { add($i); } return 1; }
    function __invoke($b) { return inner($b); }
    function __construct($b = null) { $b && inner($b); }
    function current(): mixed { return $this->n; }
    function key(): mixed { return $this->n; }
    function next(): void { $this->n++; }
    function rewind(): void {}
    function valid(): bool { return true; }
}
$big = str_repeat('x', 500_000);

$shapes = [
    'while' => function ($b) { while ($b->turns < $b->goal) {} },
    'for' => function ($b) { for ($i = $s = 0; $b->turns < $b->goal; $i++) { if ($i % 3) { $s += $i; } else { $s ^= 5; } } },
    'do' => function ($b) { $i = 0; do { $i++; } while ($b->turns < $b->goal); },
    'goto' => function ($b) { again: add(1); if ($b->turns < $b->goal) { goto again; } },
    'continue' => function ($b) { while (true) { if ($b->turns < $b->goal) { continue; } break; } },
    'continue 2' => function ($b) { while ($b->turns < $b->goal) { foreach ([1, 2] as $x) { continue 2; } } },
    'switch' => function ($b) { $k = 'a'; while ($b->turns < $b->goal) { switch ($k) { case 'a': $k = 'b'; break; case 'b': $k = 'a'; } } },
    'nested' => function ($b) { while ($b->turns < $b->goal) { for ($i = 0; $i < 3; $i++) { for ($j = 0; $j < 3; $j++) {} } } },
    'foreach over an array' => function ($b) { $a = [1]; foreach ($a as &$x) { if ($b->turns < $b->goal) { md5('x'); $a[] = 1; } } },
    'foreach over a generator' => function ($b) { foreach (numbers() as $x) { if ($b->turns >= $b->goal) { break; } } },
    'foreach over a slow generator' => function ($b) { foreach (hashes() as $x) { if ($b->turns >= $b->goal) { break; } } },
    'yield from' => function ($b) { foreach (delegated() as $x) { if ($b->turns >= $b->goal) { break; } } },
    'foreach over an Iterator' => function ($b) { foreach (new Thing() as $x) { if ($b->turns >= $b->goal) { break; } } },
    'foreach over an internal Iterator' => function ($b) { foreach (new InfiniteIterator(new ArrayIterator([1])) as $x) { if ($b->turns >= $b->goal) { break; } } },
    'try and finally' => function ($b) { while ($b->turns < $b->goal) { try { add(1); } finally { add(2); } } },
    'throw and catch' => function ($b) { while ($b->turns < $b->goal) { try { throw new Exception(); } catch (Exception) {} } },
    'in a finally' => function ($b) { try { return; } finally { while ($b->turns < $b->goal) {} } },
    'calls' => function ($b) { for ($i = 0; $b->turns < $b->goal; $i = add($i)) {} },
    'methods' => function ($b) { $t = new Thing(); while ($b->turns < $b->goal) { $t->method(1); } },
    'recursion in the body' => function ($b) { while ($b->turns < $b->goal) { fib(18); } },
    'one long internal call' => function ($b) use ($big) { while ($b->turns < $b->goal) { md5($big); $x = $y ?? 0; } },
    'a frameless call first' => function ($b) use ($big) { while ($b->turns < $b->goal) { $x = \str_replace('x', 'yy', $big); } },
    'frameless calls in a function' => function ($b) use ($big) { while ($b->turns < $b->goal) { replaced($big); replaced($big); } },
    'a string first' => function ($b) { $i = 0; while ($b->turns < $b->goal) { $s = "a{$i}b{$i}"; } },
    'uninterruptible calls' => function ($b) { while ($b->turns < $b->goal) { atomic(); } },
    'long callbacks' => function ($b) { while ($b->turns < $b->goal) { array_map(function () { for ($i = 0; $i < 20_000; $i++) { add($i); } }, [1, 2]); } },
    'long magic' => function ($b) { $t = new Thing(); while ($b->turns < $b->goal) { $x = $t->missing; } },
    'output buffers' => function ($b) { while ($b->turns < $b->goal) { ob_start(); atomic(); ob_end_clean(); } },
    'mid-expression' => fn($b) => max(1, [2, "x{$b->goal}" . inner($b)]),
    'unpacked arguments' => fn($b) => variadic(...[$b, 2, 3, 4, 5, 6, 7, 8]),
    'constructor' => fn($b) => new Thing($b),
    '__invoke' => fn($b) => (new Thing())($b),
    'generator resumed by a method' => function ($b) { $g = innerGenerator($b); $g->current(); $g->next(); },
    'task' => fn($b) => phasync::await(phasync::task(innerGenerator($b))),
    'started by a callback' => fn($b) => array_map(fn() => phasync::go(fn() => phasync::scope(fn() => inner($b))), [1]),
];
foreach ($shapes as $name => $shape) {
    beside_another_scope(function ($b) use ($shape) {
        // Often enough for the JIT to have compiled it.
        for ($round = 0; $round < 6; $round++) {
            $b->goal = $b->turns + 1;
            $shape($b);
        }
    });
}
echo count($shapes), " shapes\n";
$jit = function_exists('opcache_get_status') ? opcache_get_status(false)['jit'] ?? null : null;
var_dump(!in_array(ini_get('opcache.jit'), ['tracing', 'function']) || !ini_get('opcache.enable_cli') || ($jit['on'] && $jit['buffer_free'] < $jit['buffer_size']));
?>
--EXPECT--
35 shapes
bool(true)
