<?php

declare(strict_types=1);

namespace phasync\Console;

/**
 * The flags of `phasync run`.
 *
 * @internal
 */
final class RunOptions
{
    public function __construct(
        #[Flag(Flag::NUMBER, 'Copies of the script, in all the workers together', most: 10_000)]
        public readonly int $copies = 1,
        #[Flag(Flag::NUMBER, 'Processes among which the copies are divided', most: 1024)]
        public readonly int $workers = 1,
        #[Flag('NAME[:GROUP]', 'The user that the copies run as', default: 'this one')]
        public readonly ?string $user = null,
        #[Flag(Flag::SECONDS, 'For the copies to end after SIGTERM')]
        public readonly float $drain = 3600,
    ) {
        $values = get_object_vars($this);
        foreach (Flag::allOf(self::class) as $name => [$flag, $parameter]) {
            $flag->check($name, $values[$parameter->name]);
        }
        if ($workers > $copies) {
            throw new \ValueError(
                "--workers {$workers} needs --copies {$workers} or more: that counts the copies of all",
            );
        }
    }

    /**
     * @param list<string> $words what follows `run`
     * @return array{self, Script}
     */
    public static function parse(array $words): array
    {
        $arguments = new Arguments($words, self::class);
        return [new self(...$arguments->values), new Script($arguments->operands)];
    }

    public static function help(): string
    {
        $lines = '';
        foreach (Flag::allOf(self::class) as $name => [$flag, $parameter]) {
            $default = $flag->show($parameter->getDefaultValue());
            $lines .= '  ' . str_pad("{$name} {$flag->value}", 22) . "{$flag->help} (default: {$default})\n";
        }
        return $lines;
    }
}
