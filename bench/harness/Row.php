<?php

declare(strict_types=1);

namespace bench;

/** A line of the table. */
final class Row
{
    /** @var array<string, float> By runtime, in the row's unit. */
    public array $figures = [];
    /** @var list<string> The runtimes whose program failed. */
    public array $failed = [];

    /**
     * @param string|\Closure $figure The name of a figure, whose median is shown, or a function of all the runs.
     * @param list<Target> $targets
     */
    public function __construct(
        public readonly string $label,
        public readonly Unit $unit,
        public readonly array $targets = [],
        private readonly string|\Closure $figure = 'ns',
        public readonly bool $isCharted = false,
    ) {}

    /** For $figure: the ratio of two medians. */
    public static function ratio(string $over, string $under): \Closure
    {
        return static fn(array $runs): float => self::median($runs, $over) / self::median($runs, $under);
    }

    public function record(Runtime $runtime, array $runs): void
    {
        $reported = \is_string($this->figure) ? self::median($runs, $this->figure) : ($this->figure)($runs);
        $this->figures[$runtime->value] = $this->unit->convert($reported);
    }

    private static function median(array $runs, string $figure): float
    {
        $values = array_column($runs, $figure);
        sort($values);
        return ($values[intdiv(\count($values) - 1, 2)] + $values[intdiv(\count($values), 2)]) / 2;
    }
}
