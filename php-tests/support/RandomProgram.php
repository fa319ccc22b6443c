<?php

declare(strict_types=1);

/**
 * Writes a PHP program from a seed: nested loops, calls, references, generators and exceptions, with statics, globals,
 * output buffers, error handlers and waits among them.
 *
 * Its function `main($probe)` returns a digest of all that it computed. `$probe->torn` is not 0 in
 * the middle of a run of statements without a loop, and `$probe->open` counts entered `try` blocks.
 */
final class RandomProgram
{
    private const FUNCTIONS = 4;
    private const LOCALS = '$a = $x; $b = 2; $c = 3.5; $d = 7; $s = "s"; $list = [1, 2, 3]; $box = new Box(); $r = &$d;';

    private readonly Random\Randomizer $random;
    private int $names = 0;

    /** Those with a lower number may be called, so nothing recurs. */
    private int $function = 0;

    private bool $inGenerator = false;

    public function __construct(
        private readonly int $seed,
    ) {
        $this->random = new Random\Randomizer(new Random\Engine\Mt19937($seed));
    }

    public function source(): string
    {
        $locals = self::LOCALS;
        $source = "<?php namespace p{$this->seed};
            class Oops extends \\Exception {}
            class Box {
                public \$n = 1; public static \$unit = 1, \$seen = [];
                function __get(\$name) { for (\$i = 0; \$i < 3; \$i++) { \$this->n += \$i; } return \$this->n % 5; }
                function __call(\$name, \$probe) { nap(\$probe[0]); return \$this->n; }
                function add(\$v, ...\$more) { return \$this->n = (\$this->n + (int) \$v + \\count(\$more)) % 1009; }
            }
            function tally(\$v) { static \$sum = 0; global \$total; \$total = (\$total + \$sum) % 991; return \$sum = (\$sum + (int) \$v) % 983; }
            function nap(\$probe, \$result = 0) { \$probe->waits && ((\$probe->fuel & 15) ? \phasync::yield() : usleep(1)); return \$result; }
            function bump(&\$v) { return \$v = ((int) \$v + 1) % 997; }\n";
        for ($this->function = 0; $this->function < self::FUNCTIONS; ++$this->function) {
            $result = 'crc32(json_encode([$a, $b, $c, $d, $s, $list, $box->n])) % 1000';
            $this->inGenerator = true;
            $source .= "function g{$this->function}(\$probe, \$x) { {$locals}\nyield 0; {$this->block(
                2,
                0,
            )} return {$result}; }\n";
            $this->inGenerator = false;
            $source .= "function f{$this->function}(\$probe, \$x) { {$locals}\n{$this->block(
                3,
                0,
            )} return {$result}; }\n";
        }
        return "{$source} function main(\$probe) {
            ob_start();
            for (\$round = \$digest = 0; \$probe->fuel > 0; \$round++) {
                \$probe->fuel--;
                try { \$digest = crc32(\$digest . f3(\$probe, \$round) . f1(\$probe, \$round)); } catch (Oops \$e) { \$digest ^= \$e->getCode(); }
            }
            return crc32(\$digest . ob_get_clean() . json_encode([Box::\$unit, Box::\$seen, tally(0), \$GLOBALS['total']]));
        }\n";
    }

    private function number(int $most): int
    {
        return $this->random->getInt(0, $most);
    }

    private function variable(): string
    {
        return ['$a', '$b', '$c', '$d', '$r', '$box->n', '$list[1]'][$this->number(6)];
    }

    private function callee(string $kind, int $depth): ?string
    {
        return $this->function === 0
            ? null
            : "{$kind}{$this->number($this->function - 1)}(\$probe, {$this->expression($depth)})";
    }

    private function expression(int $depth): string
    {
        if ($depth <= 0) {
            return $this->number(2) === 0 ? (string) $this->number(20) : $this->variable();
        }
        $one = fn(): string => $this->expression($depth - 1);
        return match ($this->number(17)) {
            0, 1, 2 => "({$one()} + {$one()})",
            3 => "((int) ({$one()} * {$one()}) % 101)",
            4 => "({$one()} > {$one()} ? {$one()} : {$one()} / 2)",
            5 => "(\$list[(int) {$one()} % 6] ?? {$one()})",
            6, 7 => $this->callee('f', $depth - 1) ?? $one(),
            8 => "strlen(\"a{\$s}b{\$d}\" . {$one()} . \$s)",
            9 => "\\max({$one()}, {$one()})",
            10 => "\$box->add({$one()}, ...[{$one()}, 'k' => {$one()}])",
            11 => "bump({$this->variable()})",
            12 => "match ((int) {$one()} % 3) { 0 => {$one()}, 1 => {$one()}, default => 4 }",
            13 => "@({$one()} + \$undefined)",
            14 => "array_sum(array_map(fn(\$v) => \$v + {$one()}, [1, 2]))",
            15 => "(\$box instanceof Box ? \$box->magic + Box::\$unit : 0)",
            16 => "array_sum([{$one()}, ...\$list, {$one()}])",
            17 => "(fn(\$v) => \$v - {$one()})(v: {$one()})",
        };
    }

    private function block(int $depth, int $loops): string
    {
        $block = '';
        for ($count = $this->number(2); $count >= 0; --$count) {
            $block .= $this->statement($depth, $loops) . "\n";
        }
        return $block;
    }

    private function statement(int $depth, int $loops): string
    {
        $test = fn(): string => "(int) {$this->expression(1)} % " . (2 + $this->number(4)) . ' === 0';
        $block = fn(): string => $this->block($depth - 1, $loops);
        if ($this->number(4) === 0) {
            return $this->stateful($depth, $block);
        }
        return match ($this->number($depth > 0 ? 17 : 7)) {
            0, 1, 2 => "{$this->variable()} = fmod({$this->expression(2)}, 1000);",
            3 => "\$s = substr(\"{\$s}-{\$a}\", -8);",
            4 => '$probe->torn++; $s = substr(md5($s), 0, 4); if ($a > 3) { bump($b); } $probe->torn--;',
            5 => $loops === 0
                ? '$b++;'
                : "if ({$test()}) { "
                    . ['break ', 'continue '][$this->number(1)]
                    . (1 + $this->number($loops - 1))
                    . '; }',
            6 => "if ({$test()} && {$test()}) { throw new Oops('', (int) \$a); }",
            7 => $this->inGenerator
                ? "\$b = (int) (yield {$this->expression(1)}) + 1;"
                : "\$a = (int) {$this->expression(2)} % 500;",
            8 => "if ({$test()}) { {$block()} } else { {$block()} }",
            9 => "try { {$block()} } catch (Oops \$e) { \$d = \$e->getCode(); {$block()} }",
            10 => "try { \$probe->open++; {$block()} } finally { \$probe->open--; \$a = {$this->expression(0)}; }",
            default => $this->loop($depth, $loops),
        };
    }

    /** A statement on state that is not in a variable of the function. */
    private function stateful(int $depth, Closure $block): string
    {
        $key = $this->number(3);
        return match ($this->number($depth > 0 ? 14 : 10)) {
            0 => "Box::\$unit = (int) {$this->expression(1)} % 89;",
            1 => "Box::\$seen[{$key}] = tally({$this->expression(1)});",
            2 => "\$GLOBALS['total'] = (int) ((\$GLOBALS['total'] ?? 0) + {$this->expression(0)}) % 991;",
            3 => "echo (int) {$this->expression(0)}; @trigger_error(\$s); echo error_get_last()['message'] ?? '';",
            4, 5 => '$probe->waits && \phasync::yield();',
            6
                => '$sorted = [$a, $b, $d]; usort($sorted, fn($x, $y) => nap($probe, $a > $d ? $x <=> $y : $y <=> $x)); $b = (int) $sorted[0];',
            7
                => '$s = substr(preg_replace_callback("/[a-d]/", fn($found) => nap($probe, ord($found[0]) % 7), $s), -8);',
            8 => 'strtok("$a $d", " "); json_decode($s); $box->slow($probe); echo strtok(" "), json_last_error();',
            9 => '$probe->waits ? \phasync::await(\phasync::go(fn() => print(nap($probe, $s)))) : print($s);',
            10
                => '$was = error_reporting((int) $a & E_NOTICE); try { nap($probe); echo error_reporting(); } finally { error_reporting($was); }',
            // The `finally` of a generator can run as its destructor, where PHP may forbid a switch.
            13 => (
                $this->inGenerator
                    ? "ob_start(fn(\$text) => \"{$key}\$text\");"
                    : "ob_start(fn(\$text) => nap(\$probe, \"{$key}\$text\"));"
            ) . " try { {$block()} } finally { ob_end_flush(); }",
            11, 12 => "ob_start(); try { {$block()} } finally { \$s = substr(md5(ob_get_clean()), 0, 5); }",
            14
                => "set_error_handler(fn() => print(nap(\$probe, {$key}))); try { {$block()} } finally { restore_error_handler(); }",
        };
    }

    private function loop(int $depth, int $loops): string
    {
        $name = 'i' . ++$this->names;
        $count = 1 + $this->number(5);
        $more = "++\${$name} <= {$count} && \$probe->fuel-- > 0";
        $body = fn(): string => $this->block($depth - 1, $loops + 1);
        $generator = $this->callee('g', 1);
        return match ($this->number($generator === null ? 7 : 10)) {
            0 => "for (\${$name} = 0; {$more};) { {$body()} }",
            1 => "\${$name} = 0; while ({$more}) { {$body()} }",
            2 => "\${$name} = 0; do { {$body()} } while ({$more});",
            3 => "\${$name} = 0; {$name}: {$this->block($depth - 1, $loops)} if ({$more}) { goto {$name}; }",
            4 => "foreach ([\$a, \$s . 'x', 3] as \${$name} => \$_) { if (\$probe->fuel-- < 0) { break; } {$body()} }",
            5
                => "foreach (\$list as &\${$name}) { \${$name}++; if (\$probe->fuel-- < 0) { break; } {$body()} } unset(\${$name});",
            // The sum starts as a float: PHP's tracing JIT, by itself, miscompiles some loops where an int becomes one.
            6, 7 => "for (\${$name} = 0, \$t = 0.0; \${$name} < "
                . ($count * 20)
                . "; \${$name}++) { if (\${$name} & 1) { \$t += \${$name} * \$b; } else { \$t -= \$c; } } \$probe->fuel -= 3; \$a = (int) \$t % 300;",
            8
                => "foreach ({$generator} as \${$name}) { \$a = \${$name}; if (\$probe->fuel-- < 0) { break; } {$body()} }",
            9
                => "for (\${$name} = {$generator}; \$probe->fuel-- > 0 && \${$name}->valid(); \${$name}->send(\$d)) { {$body()} }",
            10 => $this->inGenerator ? "\$a = yield from {$generator};" : "\$a = iterator_count({$generator});",
        };
    }
}
