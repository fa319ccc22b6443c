<?php

declare(strict_types=1);

namespace phasync;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;

/** Lets a fixed number of coroutines in at a time, first come, first served. */
#[LoopCode]
final class Semaphore
{
    private readonly WaitQueue $waiters;

    public function __construct(
        private int $permits = 1,
    ) {
        if ($permits < 1) {
            throw new \ValueError('Argument $permits must be at least 1');
        }
        $this->waiters = new WaitQueue(Loop::$core);
    }

    /**
     * Runs $fn while holding a permit. $timeout limits the wait for the permit, not $fn.
     *
     * @template T
     * @param Closure(): T $fn
     * @return T
     */
    public function with(Closure $fn, ?float $timeout = PHP_FLOAT_MAX): mixed
    {
        $timeout = Argument::timeout($timeout);
        if ($this->permits > 0) {
            --$this->permits;
        } else {
            $this->waiters->wait(Wait::PERMIT, $timeout);
        }
        try {
            return $fn();
        } finally {
            // The permit goes straight to the next waiter, so that a newcomer cannot take it first.
            if ($this->waiters->wakeOne() === null) {
                ++$this->permits;
            }
        }
    }

    private function __clone(): void {}
}
