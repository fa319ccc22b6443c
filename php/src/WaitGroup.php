<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;

/** Counts unfinished work, and lets coroutines wait until there is none. */
#[LoopCode]
final class WaitGroup
{
    private int $count = 0;
    private readonly WaitQueue $waiters;

    public function __construct()
    {
        $this->waiters = new WaitQueue(Loop::$core);
    }

    /** Counts $n more pieces of work. */
    public function add(int $n = 1): void
    {
        if ($n < 0) {
            throw new \ValueError('Argument $n must not be negative: call done() for work that has ended');
        }
        $this->count += $n;
    }

    /** Ends one piece. */
    public function done(): void
    {
        if ($this->count === 0) {
            throw new \LogicException('done() was called more often than add(): call add() before starting the work');
        }
        if (--$this->count === 0) {
            $this->waiters->wakeAll();
        }
    }

    /** Waits until none is left. */
    public function await(?float $timeout = PHP_FLOAT_MAX): void
    {
        $timeout = Argument::timeout($timeout);
        if ($this->count > 0) {
            $this->waiters->wait(Wait::WAIT_GROUP, $timeout);
        }
    }

    private function __clone(): void {}
}
