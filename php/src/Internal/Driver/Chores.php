<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use Closure;
use phasync\ext\LoopCode;
use WeakMap;

/**
 * Housekeeping at a set time, between coroutines. Unlike a timer, it keeps no run() going and hides no deadlock.
 *
 * @internal
 */
#[LoopCode]
final class Chores
{
    /** @var int the earliest of the times, in nanoseconds */
    public $due = PHP_INT_MAX;

    /** @var WeakMap<object, array{int, Closure}> */
    private WeakMap $chores;

    public function __construct()
    {
        $this->chores = new WeakMap();
    }

    /** Calls $chore($owner) at $time, unless $owner is gone or has one that is earlier. $chore must not hold $owner. */
    public function at(int $time, object $owner, Closure $chore): void
    {
        if ($time < ($this->chores[$owner][0] ?? PHP_INT_MAX)) {
            $this->chores[$owner] = [$time, $chore];
            $this->due = min($this->due, $time);
        }
    }

    public function run(int $now): void
    {
        foreach (clone $this->chores as $owner => [$time, $chore]) {
            if ($time <= $now) {
                $this->chores->offsetUnset($owner);
                $chore($owner);
            }
        }
        $this->due = PHP_INT_MAX;
        foreach ($this->chores as [$time]) {
            $this->due = min($this->due, $time);
        }
    }
}
