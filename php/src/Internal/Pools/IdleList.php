<?php

declare(strict_types=1);

namespace phasync\Internal\Pools;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Forks;
use phasync\Internal\Loop;

/**
 * The idle items of a pool. The last one back goes out first, so that those which are not needed run out of time.
 *
 * @internal
 */
#[LoopCode]
final class IdleList
{
    public int $expired = 0;

    /** @var list<array{mixed, int, int}> each with when it was made and when it expires, in nanoseconds */
    private array $items = [];

    /** The mark of the process that made the items. */
    public int $process;

    public function __construct(
        private readonly ?float $maxIdle,
        private readonly ?float $maxAge,
    ) {
        $this->process = Forks::mark();
    }

    public function count(): int
    {
        return \count($this->items);
    }

    public function put(mixed $item, int $madeAt): void
    {
        $expiry = \PHP_INT_MAX;
        if ($this->maxIdle !== null || $this->maxAge !== null) {
            $expiry = min(self::after((int) hrtime(true), $this->maxIdle), self::after($madeAt, $this->maxAge));
            $this->sweepAt($expiry);
        }
        $this->items[] = [$item, $madeAt, $expiry];
    }

    /** @return ?array{mixed, int, int} */
    public function take(): ?array
    {
        while (($entry = \array_pop($this->items)) !== null) {
            if ($entry[2] === \PHP_INT_MAX || $entry[2] > (int) hrtime(true)) {
                return $entry;
            }
            ++$this->expired;
        }
        return null;
    }

    /** @return list<array{mixed, int, int}> */
    public function takeAll(): array
    {
        [$items, $this->items] = [$this->items, []];
        return $items;
    }

    private function sweepAt(int $time): void
    {
        Loop::$current->rounds->backgroundTimers->at($time, $this, static fn(self $list) => $list->sweep());
    }

    private function sweep(): void
    {
        if ($this->process !== Forks::mark()) {
            return;
        }
        $now = (int) hrtime(true);
        $all = $this->takeAll(); // Held to the end, since their destructors may use the pool.
        foreach ($all as $entry) {
            if ($entry[2] > $now) {
                $this->items[] = $entry;
                $this->sweepAt($entry[2]);
            } else {
                ++$this->expired;
            }
        }
        unset($all, $entry); // Not at the return, where the tracing JIT mishandles a destructor's exception.
    }

    private static function after(int $time, ?float $seconds): int
    {
        return $seconds === null ? PHP_INT_MAX : $time + (int) (min($seconds, 3.2e9) * 1e9);
    }
}
