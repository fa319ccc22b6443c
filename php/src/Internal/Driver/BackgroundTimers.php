<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use Closure;
use phasync\ext\LoopCode;
use WeakMap;

/**
 * Callbacks that run at a set time, between coroutines. They keep no run() going, and hide no deadlock.
 *
 * @internal
 */
#[LoopCode]
final class BackgroundTimers
{
    /** @var int the earliest of the times, in nanoseconds */
    public $due = PHP_INT_MAX;

    /** @var WeakMap<object, array{int, Closure}> */
    private WeakMap $timers;

    public function __construct()
    {
        $this->timers = new WeakMap();
    }

    /** Calls $callback($owner) at $time, unless $owner is gone or has one that is earlier. $callback must not hold $owner. */
    public function at(int $time, object $owner, Closure $callback): void
    {
        if ($time < ($this->timers[$owner][0] ?? PHP_INT_MAX)) {
            $this->timers[$owner] = [$time, $callback];
            $this->due = min($this->due, $time);
        }
    }

    public function run(int $now): void
    {
        foreach (clone $this->timers as $owner => [$time, $callback]) {
            if ($time <= $now) {
                $this->timers->offsetUnset($owner);
                $callback($owner);
            }
        }
        $this->due = PHP_INT_MAX;
        foreach ($this->timers as [$time]) {
            $this->due = min($this->due, $time);
        }
    }
}
