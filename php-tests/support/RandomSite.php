<?php

declare(strict_types=1);

/**
 * Writes a small site from a seed. All sites use the same few names for their functions, classes and constants.
 *
 * A site has two files for each name, and `?v=` chooses among them. So one compiled file meets other parents, functions and
 * constants in each request. A page prints all that it computes, and waits anywhere.
 */
final class RandomSite
{
    /** What every site shares, and OPcache may preload. It uses names that each request declares in its own way. */
    public const COMMON = <<<'PHP'
        function nap($result = 0) { static $calls = 0; ++$calls % 3 || usleep(1); return $result; }
        function spent() { return --$GLOBALS['fuel'] < 0; }
        function pick($name) { return hexdec(md5($_GET['v'] . $name)[0]) & 1; }
        function shared($x, $k = K0) { static $sum = 0; return $sum = ($sum + $k + f0($x) + C0::N + (new C1())->p) % 1009; }
        enum Suit: int { case Low = 1; case High = 2; const BEST = self::High; function weigh() { return $this->value * K1; } }
        trait Counts { static $count = 0; function count() { static $own = 0; return ++$own + ++static::$count; } }
        class Root { use Counts; static $all = []; const R = 3; function typed(C0 $one): C0 { return $one; } }
        class Oops extends Exception {}
        class Noisy { function __construct(public $then) {} function __destruct() { echo 'destructed ', ($this->then)(), "\n"; } }
        class Cycle {
            public $self;
            function __construct(public $name) { $this->self = $this; }
            function __destruct() { echo "\ncycle {$this->name} of {$_GET['v']}: ", K0, ' ', pure(), ' ', Plain::N, "\n"; }
        }
        PHP;

    private const CLASSES = 4;

    private readonly Random\Randomizer $random;

    public function __construct(int $seed)
    {
        $this->random = new Random\Randomizer(new Random\Engine\Mt19937($seed));
    }

    /** @return array<string, string> by name, without their opening tags */
    public function files(): array
    {
        $files = ['index.php' => $this->index(), 'again.php' => "return {$this->expression(2)};"];
        foreach ([0, 1] as $variant) {
            $sources = [
                'constants' => $this->constants(),
                'functions' => $this->functions(),
                'I' => "interface I { const I = {$this->constant()}; }",
                'T' => "trait T { static \$t = {$this->number(99)}; function t(\$x) { {$this->body()} } }",
                'E' => $this->enum(),
                'late' => $this->declaration('late' . $this->number(2)),
            ];
            for ($level = 0; $level < self::CLASSES; ++$level) {
                $sources["C{$level}"] = $this->class($level);
            }
            foreach ($sources as $name => $source) {
                $files["{$name}.{$variant}.php"] = "{$source}\n{$this->sideEffect("{$name}.{$variant}")}";
            }
        }
        return $files;
    }

    private function index(): string
    {
        $source = <<<'PHP'
            $fuel = 400; $x = (int) $_GET['v'];
            register_shutdown_function(fn() => register_shutdown_function(fn() => print "the end\n"));
            function_exists('nap') || require __DIR__ . '/../common.php';
            require __DIR__ . '/constants.' . pick('constants') . '.php';
            require __DIR__ . '/functions.' . pick('functions') . '.php';
            spl_autoload_register(function ($name) {
                echo nap("loading $name\n");
                is_file($file = __DIR__ . "/$name." . pick($name) . '.php') && require $file;
            });
            PHP;
        for ($count = 8 + $this->number(8); $count > 0; --$count) {
            $source .= "\ntry { {$this->statement(2)} } catch (Error | Oops \$e) { echo \$e->getMessage(), \"\\n\"; }";
        }
        return $source
        . $this->oneOf(
            ...array_fill(0, 20, ''),
            ...['exit("left");', 'throw new Oops("uncaught");', 'array_map(fn() => exit(nap("left")), [1]);'],
            ...['if (pick("fatal")) { $hasFailed = true; function f0() {} }'],
        );
    }

    private function constants(): string
    {
        return "const K0 = {$this->number(99)}; define('K1', \$x + {$this->number(99)}); const K2 = K1 * 2;
            function pure() { return {$this->number(99)}; } class Plain { const N = K1 + {$this->number(99)}; }";
    }

    private function functions(): string
    {
        $source = '';
        foreach ($this->random->shuffleArray([0, 1, 2]) as $n) {
            $function = "function f{$n}(\$x, \$y = {$this->constant()}) { \$x += \$y; {$this->body()} }";
            $source .= $this->oneOf($function, "if (!function_exists('f{$n}')) { {$function} }") . "\n";
        }
        // After a fatal error PHP skips the `finally` of a generator that it destroys, and a page runs it.
        return "{$source} function g(\$x) {
            static \$runs = 0;
            try { yield ++\$runs; nap(); yield {$this->expression(
                1,
            )}; yield from [K1, C0::N]; } finally { isset(\$GLOBALS['hasFailed']) || print 'finally ' . pure() . \"\\n\"; }
        }";
    }

    private function enum(): string
    {
        $cases = $this->random->shuffleArray([
            "case A = {$this->number(9)};",
            'case B = 10;',
            $this->oneOf('', 'case C = 11;'),
        ]);
        return (
            'enum E: int implements I { '
            . implode(' ', $cases)
            . " const FIRST = self::A; function m(\$x) { {$this->body()} } }"
        );
    }

    private function class(int $level): string
    {
        $parent = $level === 0 ? 'Root' : 'C' . $this->number($level - 1);
        $members = [
            "const N = {$this->constant()};",
            "static \$s = {$this->constant()};",
            "function m(\$x) { \$x += \$this->p++ + static::N + self::\$s; {$this->body()} }",
            "static function sm(\$x) { \$x += ++static::\$s; {$this->body()} }",
            // A narrower result is checked by loading both classes, and OPcache remembers the verdict.
            "function typed(C0 \$one): C{$level} { return \$this; }",
        ];
        $members = $level === 0 ? $members : array_filter($members, fn() => $this->number(2) > 0);
        for ($count = $this->number(2); $count > 0; --$count) {
            $members[] = "public \$pad{$level}{$count} = {$this->number(99)};";
        }
        $members[] = $level === 0 ? 'use T;' : $this->oneOf('', 'use T;', 'use Counts;');
        $interface = $this->oneOf('', 'implements I');
        // PHP's tracing JIT takes the place of a property of `$this` to be the same under any parent. So this one comes first.
        $first = $level === 0 || $this->number(1) === 0 ? "public \$p = {$this->constant()};" : '';
        return (
            "class C{$level} extends {$parent} {$interface} { {$first}\n"
            . implode("\n", $this->random->shuffleArray($members))
            . "\n}"
        );
    }

    /** A function, a class or a constant that only some requests come to declare. */
    private function declaration(string $name): string
    {
        $class = "class {$name} extends {$this->className()} { const N = {$this->constant()}; }";
        return $this->oneOf(
            "if (!function_exists('{$name}')) { function {$name}(\$x) { {$this->body()} } }",
            "if (!class_exists('{$name}', false)) { {$class} }",
            "class_exists('{$name}', false) || class_alias('{$this->className()}', '{$name}');",
            "defined('{$name}') || define('{$name}', \$GLOBALS['fuel']);",
        );
    }

    /** What a file does beside declaring, each time it is loaded. */
    private function sideEffect(string $file): string
    {
        return $this->oneOf(
            '',
            "echo nap('in {$file}'), \"\\n\";",
            "Root::\$all[] = '{$file}'; \$GLOBALS['fuel'] += {$this->number(9)};",
            "defined('late0') || define('late0', {$this->number(99)});",
            "register_shutdown_function(fn() => print nap('after {$file} ') . pure() . \"\\n\");",
        );
    }

    private function body(): string
    {
        $statement = $this->number(2) === 0 ? $this->statement(0) : '';
        return "static \$n = {$this->constant()}; if (spent()) { return \$n; } {$statement} return \$n = (\$n + {$this->expression(
     2,
 )}) % 1009;";
    }

    private function statement(int $depth): string
    {
        $value = fn(): string => $this->expression($depth > 0 ? 2 : 1);
        $inner = fn(): string => "{$this->statement($depth - 1)} {$this->statement($depth - 1)}";
        $late = 'late' . $this->number(2);
        return match ($this->number($depth > 0 ? 23 : 8)) {
            0, 1, 2 => "echo {$value()}, \"\\n\";",
            3 => "{$this->className()}::\$s = {$value()};",
            4 => "new Cycle({$this->number(99)});",
            5 => 'nap();',
            6 => "new Noisy(fn() => nap(pure() + {$this->constant()}));",
            7 => "foreach (g(\$x) as \$one) { echo \$one, \"\\n\"; if (\$one & 1) { break; } }",
            8
                => "echo json_encode([function_exists('{$late}'), class_exists('{$late}', false), defined('{$late}'), enum_exists('E', false)]), \"\\n\";",
            9 => "if (pick('{$this->number(9)}')) { {$this->declaration($late)} }",
            10 => 'eval(' . var_export($this->declaration($late), true) . ');',
            11 => "require_once __DIR__ . '/late.' . pick('late') . '.php';",
            12 => "echo {$this->oneOf("{$late}(1)", "{$late}::N", $late, "(new {$late}())->m(1)")}, \"\\n\";",
            13 => 'gc_collect_cycles();',
            14
                => "for (\$i{$depth} = 0; \$i{$depth} < 12; \$i{$depth}++) { \$x = (\$x + {$value()}) % 1009; } echo \$x, \"\\n\";",
            15 => "if (pick('{$this->number(9)}')) { {$inner()} } else { {$inner()} }",
            16 => "ob_start(); try { {$inner()} } finally { ob_end_flush(); }",
            17 => "{$this->oneOf('$kept[]', 'Root::$all[]')} = new Noisy(fn() => nap(pure() + K2));",
            18 => '($kept[] = g($x))->current();',
            19 => "register_shutdown_function(function () use (\$x) { echo 'shutdown ', {$value()}, \"\\n\"; });",
            20
                => "set_error_handler(fn(\$level, \$text) => print nap(\$text) . pure() . \"\\n\"); echo \$undefined; restore_error_handler();",
            21
                => "\$fiber = new Fiber(function (\$x) { Fiber::suspend({$value()}); echo {$value()}, \"\\n\"; }); echo \$fiber->start(\$x), \"\\n\"; nap(); \$fiber->resume();",
            22
                => "echo json_encode([(\$class = new ReflectionClass('{$this->className()}'))->getConstants(), \$class->getDefaultProperties(), class_parents(\$class->name), count(get_included_files()) - count(preg_grep('/common/', get_included_files()))]), \"\\n\";",
            23 => "if ({$value()} % 3 === 0) { throw new Oops('thrown ' . K1); }",
        };
    }

    private function expression(int $depth): string
    {
        $class = $this->className();
        if ($depth <= 0) {
            return $this->oneOf(
                '$x',
                '$x',
                $this->constant(),
                "{$class}::N",
                "{$class}::\$s",
                'I::I',
                'E::FIRST->value',
                'pure()',
            );
        }
        $one = fn(): string => $this->expression($depth - 1);
        $function = 'f' . $this->number(2);
        return match ($this->number(21)) {
            0, 1 => "({$one()} + {$one()})",
            2, 3 => "{$function}({$one()})",
            4 => "nap({$one()})",
            5, 6 => "(new {$class}())->m({$one()})",
            7 => "{$class}::sm({$one()})",
            8 => "(new {$class}())->{$this->oneOf('p', 'count()', 't($x)', 'typed(new C0())->p')}",
            9 => "E::{$this->oneOf('A', 'B', 'from(10)', 'cases()[0]')}->m({$one()})",
            10 => "shared({$one()})",
            11 => "(Suit::BEST->weigh() + count(Root::\$all) + {$class}::\$t++)",
            12
                => "(new class extends {$class} { public \$q = {$this->constant()}; function own(\$x) { static \$n = 0; return ++\$n + \$this->p + {$one()}; } })->{$this->oneOf(
                'q',
                'own($x)',
            )}",
            13 => "(function (\$x) { static \$n = {$this->constant()}; return ++\$n + nap({$one()}); })(\$x)",
            14 => "array_sum(array_map({$this->oneOf(
                "'{$function}'",
                "{$function}(...)",
                "'{$class}::sm'",
                "[new {$class}(), 'm']",
            )}, [{$one()}, 2]))",
            15 => 'eval(' . var_export("return (fn(\$x) => nap({$one()}))(1);", true) . ')',
            16 => "(new {$class}() instanceof {$this->oneOf('I', $this->className())} ? {$one()} : 7)",
            17 => "(fn() => \$this->p + static::N + {$one()})->call(new {$class}())",
            18 => "unserialize(serialize(new {$class}()))->p",
            19 => "constant('{$this->oneOf('K1', "{$class}::N")}')",
            20 => "(spent() ? 0 : require __DIR__ . '/again.php')",
            21 => 'array_sum(iterator_to_array(spent() ? [] : g($x), false))',
        };
    }

    private function constant(): string
    {
        return $this->oneOf((string) $this->number(99), 'K0', 'K1', 'K2 + 1', 'Plain::N', 'Root::R');
    }

    private function className(): string
    {
        return 'C' . $this->number(self::CLASSES - 1);
    }

    private function oneOf(string ...$choices): string
    {
        return $choices[$this->number(count($choices) - 1)];
    }

    private function number(int $most): int
    {
        return $this->random->getInt(0, $most);
    }
}
