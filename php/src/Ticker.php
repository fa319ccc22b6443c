<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;

/**
 * Ticks at each multiple of an interval from when it was made, however long the work between two ticks takes.
 *
 * @implements \IteratorAggregate<int, int>
 */
#[LoopCode]
final class Ticker implements \IteratorAggregate
{
    private readonly int $start;
    private readonly WaitQueue $waiters;
    private int $last = 0;
    private bool $stopped = false;

    public function __construct(
        private readonly float $interval,
    ) {
        if (!($interval >= 1e-6)) {
            throw new \ValueError('Argument $interval must be a number of seconds that is 0.000001 or more');
        }
        $this->start = (int) hrtime(true);
        $this->waiters = new WaitQueue(Loop::$core);
    }

    /** The number of the next tick, from 1; null once stopped. Of the ticks that were missed, only the last is given. */
    public function wait(): ?int
    {
        while (!$this->stopped) {
            // Even for a tick that is due, or work that is always late would never let others run.
            $this->waiters->wait(Wait::SLEEP, max(0.0, (($this->last + 1) * $this->interval) - $this->age()));
            $due = (int) ($this->age() / $this->interval);
            if ($due > $this->last && !$this->isStopped()) {
                return $this->last = $due;
            }
        }
        return null;
    }

    /** The number of each tick, until stop(). */
    #[\Override]
    public function getIterator(): \Generator
    {
        while (($tick = $this->wait()) !== null) {
            yield $tick;
        }
    }

    /** Ends each wait, present or later. */
    public function stop(): void
    {
        $this->stopped = true;
        $this->waiters->wakeAll();
    }

    /** Whether stop() has been called. */
    public function isStopped(): bool
    {
        return $this->stopped;
    }

    private function age(): float
    {
        return (hrtime(true) - $this->start) / 1e9;
    }

    private function __clone(): void {}
}
