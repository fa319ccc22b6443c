<?php

declare(strict_types=1);

namespace bench;

/** A line of the table. */
final class Row
{
    /** @var array<string, float> By runtime, in the row's unit. */
    public array $figures = [];
    /** @var array<string, float> By runtime: replies a second in the same runs, if they were under a load. */
    public array $rates = [];
    /** @var array<string, float> By runtime: the p99 of those replies, in milliseconds. */
    public array $latencies = [];
    /** @var list<string> The runtimes whose program failed. */
    public array $failed = [];

    /**
     * @param string|\Closure $figure The name of a figure, whose median is shown, or a function of all the runs.
     * @param list<Target> $targets
     * @param bool $isMain Whether docs/performance.md shows it even when it meets its targets.
     * @mago-expect lint:excessive-parameter-list
     */
    public function __construct(
        public readonly string $label,
        public readonly Unit $unit,
        public readonly array $targets = [],
        private readonly string|\Closure $figure = 'ns',
        public readonly bool $isCharted = false,
        public readonly bool $isMain = false,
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
        // Where a run has several loads, the figures of each begin with the name of its CPU time.
        $load = \is_string($this->figure) && $this->figure !== 'ns' ? "{$this->figure} " : '';
        if (isset($runs[0]["{$load}rate"])) {
            $this->rates[$runtime->value] = self::median($runs, "{$load}rate");
            $this->latencies[$runtime->value] = Unit::Milliseconds->convert(self::median($runs, "{$load}p99"));
        }
    }

    /** @return list<string> */
    public function verdicts(): array
    {
        return array_map(fn(Target $target) => $target->judge($this->figures, $this->unit), $this->targets);
    }

    /** @return array<int, string> The verdicts on the targets that it misses. */
    public function missed(): array
    {
        return array_filter($this->verdicts(), static fn(string $verdict) => str_contains($verdict, Target::MISSED));
    }

    /** The runtime whose throughput and latency stand beside ours. */
    public function rival(): Runtime
    {
        return $this->targets[0]->peer ?? Runtime::Swoole;
    }

    private static function median(array $runs, string $figure): float
    {
        $values = array_column($runs, $figure);
        sort($values);
        return ($values[intdiv(\count($values) - 1, 2)] + $values[intdiv(\count($values), 2)]) / 2;
    }
}
