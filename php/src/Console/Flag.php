<?php

declare(strict_types=1);

namespace phasync\Console;

/**
 * Describes a parameter of Options for the command line, and reads its value as users type it.
 *
 * @internal
 */
#[\Attribute(\Attribute::TARGET_PARAMETER | \Attribute::TARGET_PROPERTY)]
final class Flag
{
    public const NUMBER = 'N';
    public const SIZE = 'SIZE';
    public const SECONDS = 'SECONDS';
    public const SWITCH = '';

    /**
     * @param string $value what it takes, as the help shows it
     * @param ?string $default the default in words, if its value does not say it
     */
    public function __construct(
        public readonly string $value,
        public readonly string $help,
        public readonly int $least = 1,
        public readonly int $most = PHP_INT_MAX,
        public readonly ?string $default = null,
    ) {}

    /** `maxBody` is `--max-body`. */
    public static function nameOf(string $parameter): string
    {
        return '--' . strtolower((string) preg_replace('/[A-Z]/', '-$0', $parameter));
    }

    /** @return array<string, array{self, \ReflectionParameter}> under the names of the flags */
    public static function allOf(string $class): array
    {
        $flags = [];
        foreach ((new \ReflectionMethod($class, '__construct'))->getParameters() as $parameter) {
            $flags[self::nameOf($parameter->name)] = [
                $parameter->getAttributes(self::class)[0]->newInstance(),
                $parameter,
            ];
        }
        return $flags;
    }

    public function read(string $name, string $text): int|float|bool|string
    {
        $scaled = static function (string $unit, array $factors) use ($text): ?float {
            $parts = [];
            $matched = preg_match("/^(\\d+\\.?\\d*|\\.\\d+) ?{$unit}$/iD", trim($text), $parts);
            return $matched === 1 ? floatval($parts[1]) * floatval($factors[strtolower($parts[2])]) : null;
        };
        $size = $scaled('([kmgt]?)(?:i?b)?', ['' => 1, 'k' => 1 << 10, 'm' => 1 << 20, 'g' => 1 << 30, 't' => 1 << 40]);
        [$value, $wanted] = match ($this->value) {
            self::NUMBER => [
                filter_var(strtr($text, ['_' => '']), FILTER_VALIDATE_INT, FILTER_NULL_ON_FAILURE),
                'a whole number',
            ],
            self::SIZE => [$size === null || $size > 1e18 ? null : (int) $size, 'a size such as 65536, 64K or 10M'],
            self::SECONDS => [
                $scaled('(ms|s|m|h|)', ['' => 1, 'ms' => 0.001, 's' => 1, 'm' => 60, 'h' => 3600]),
                'seconds, such as 30, 0.5 or 2m',
            ],
            self::SWITCH => [filter_var($text, FILTER_VALIDATE_BOOL, FILTER_NULL_ON_FAILURE), 'on or off'],
            default => [$text, ''],
        };
        return $value ?? throw new \ValueError("{$name} takes {$wanted}, not \"{$text}\"");
    }

    public function check(string $name, mixed $value): void
    {
        if (is_float($value) && !($value >= 0)) {
            throw new \ValueError("{$name} must be 0 or more");
        }
        if (is_int($value) && ($value < $this->least || $value > $this->most)) {
            $range = $this->most === PHP_INT_MAX ? "{$this->least} or more" : "from {$this->least} to {$this->most}";
            throw new \ValueError("{$name} must be {$range}");
        }
    }

    /** A default as it would be typed. */
    public function show(mixed $value): string
    {
        return (
            $this->default ?? match (true) {
                is_int($value) && $this->value === self::SIZE => $value >= (1 << 20)
                    ? ($value >> 20) . 'M'
                    : ($value >> 10) . 'K',
                is_bool($value) => $value ? 'on' : 'off',
                is_scalar($value) => (string) $value,
                default => 'none',
            }
        );
    }
}
