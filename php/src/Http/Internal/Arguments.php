<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Options;

/**
 * The words after `phasync serve`, as users type them: `--flag value`, `--flag=value`, and `--no-flag` for a switch.
 *
 * @internal
 */
final class Arguments
{
    public const OF_PHP = '-d and -c are options of PHP. Give them so: php -d NAME=VALUE "$(command -v phasync)" serve ...';

    /** @var list<string> the words that are no flags */
    public array $operands = [];
    /** @var array<string, mixed> under the names of Options' parameters */
    public array $values = [];

    /** @param list<string> $words */
    public function __construct(array $words)
    {
        $flags = Flag::allOf(Options::class);
        $lists = [];
        while (($word = array_shift($words)) !== null) {
            if (!str_starts_with($word, '-')) {
                $this->operands[] = $word;
                continue;
            }
            [$name, $text] = str_contains($word, '=') ? Text::split($word, '=') : [$word, null];
            $positive = str_replace('--no-', '--', $name);
            if ($positive !== $name && $text === null && ($flags[$positive][0] ?? null)?->value === Flag::SWITCH) {
                [$name, $text] = [$positive, 'off'];
            }
            [$flag, $parameter] = $flags[$name] ?? throw self::unknown($name, array_keys($flags));
            $text ??= $flag->value === Flag::SWITCH ? 'on' : array_shift($words);
            if ($text === null || str_starts_with($text, '--')) {
                throw new \ValueError("{$name} needs a value: {$name} {$flag->value}");
            }
            if (is_array($parameter->getDefaultValue())) {
                $lists[$parameter->name] = [
                    ...($lists[$parameter->name] ?? []),
                    ...array_map(trim(...), explode(',', $text)),
                ];
            } else {
                $this->values[$parameter->name] = $flag->read($name, $text);
            }
        }
        $this->values += $lists;
    }

    public static function help(): string
    {
        $help = '';
        foreach (Flag::allOf(Options::class) as $name => [$flag, $parameter]) {
            $default = $parameter->getDefaultValue();
            $usage = $default === true ? '--[no-]' . substr($name, 2) : "{$name} {$flag->value}";
            // No line may break inside the default.
            $text = wordwrap(
                "{$flag->help} " . strtr("(default: {$flag->show($default)})", ' ', "\0"),
                70,
                "\n" . str_repeat(' ', 29),
            );
            $help .= '  ' . str_pad($usage, 27) . strtr($text, "\0", ' ') . "\n";
        }
        return $help;
    }

    /** @param list<string> $known */
    private static function unknown(string $name, array $known): \ValueError
    {
        if (preg_match('/^-[dc]/', $name) === 1) {
            return new \ValueError(self::OF_PHP);
        }
        usort($known, static fn(string $a, string $b): int => levenshtein($name, $a) <=> levenshtein($name, $b));
        return new \ValueError(
            "There is no flag {$name}. "
            . (levenshtein($name, $known[0]) <= 3 ? "Did you mean {$known[0]}?" : 'See --help'),
        );
    }
}
