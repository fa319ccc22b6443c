<?php

declare(strict_types=1);

namespace phasync\soak;

/**
 * What some processes hold at rest after each round, and whether that shows a leak.
 *
 * A pool or a table that reaches a new size adds a step in one round. A leak adds to nearly every round.
 */
final class Growth
{
    /** PHP's smallest block. */
    private const BYTES_A_REQUEST = 8;
    /** By this much, one measurement differs from the next with no request between them. */
    private const NOISE = 2048;
    /** A leak into an array shows only as steps, when that doubles. So the sum of the steps has a limit too. */
    private const STEPS = 2 << 20;
    private const COUNTS = ['descriptors', 'threads'];

    /** @var list<int> */
    private array $requests = [];
    /** @var array<string, list<int>> */
    private array $amounts = [];

    public function __construct(
        private readonly string $name,
    ) {}

    /**
     * @param int $requests how many there have been so far
     * @param array<string, int> $holdings
     */
    public function add(int $requests, array $holdings): void
    {
        $this->requests[] = $requests;
        foreach ($holdings as $kind => $amount) {
            $this->amounts[$kind][] = $amount;
        }
    }

    /** @return list<string> the leaks. It prints the figures */
    public function judge(): array
    {
        $requests = self::differences($this->requests);
        echo "{$this->name}, by round\n  requests: ", implode(' ', $requests), "\n";
        $problems = array_sum($requests) > 0 ? [] : ["{$this->name} had no requests"];
        foreach ($this->amounts as $kind => $amounts) {
            $gains = self::differences($amounts);
            echo "  {$kind}: {$amounts[0]}, then ", vsprintf(str_repeat(' %+d', count($gains)), $gains), "\n";
            $leaks = in_array($kind, self::COUNTS, true)
                ? min(array_slice($amounts, -2)) > max(array_slice($amounts, 0, 3))
                : self::leaksBytes($gains, $requests);
            if ($leaks) {
                $problems[] = "{$this->name} grows in {$kind}";
            }
        }
        return $problems;
    }

    /**
     * @param list<int> $gains
     * @param list<int> $requests
     */
    private static function leaksBytes(array $gains, array $requests): bool
    {
        $hasGrown = static fn(int $gain, int $count): bool => $gain > max(self::NOISE, self::BYTES_A_REQUEST * $count);
        return (
            count(array_filter(array_map($hasGrown, $gains, $requests))) >= (0.75 * count($gains))
            || array_sum($gains) > (self::STEPS + (self::BYTES_A_REQUEST * array_sum($requests)))
        );
    }

    /**
     * @param list<int> $values
     * @return list<int>
     */
    private static function differences(array $values): array
    {
        return array_map(
            static fn(int $a, int $b): int => $b - $a,
            array_slice($values, 0, -1),
            array_slice($values, 1),
        );
    }
}
