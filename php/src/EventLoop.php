<?php

declare(strict_types=1);

namespace phasync;

use phasync\Internal\Argument;
use phasync\Internal\Scheduler;

/** The part of the loop that is open to code which brings its own way of waiting. */
final class EventLoop
{
    /** Seconds that a coroutine runs before it is preempted, unless phasync.preempt_interval says otherwise. */
    public const PREEMPT_INTERVAL = 0.02;

    /** A number that no other wait has. */
    public function getSlot(): int
    {
        return ++Scheduler::$instance->io->lastSlot;
    }

    /** Suspends the calling coroutine until unpark($slot). */
    public function park(int $slot, float $timeout = PHP_FLOAT_MAX): void
    {
        Argument::seconds($timeout);
        Scheduler::$instance->io->park($slot, $timeout);
    }

    /** Queues the coroutine that is parked on $slot. False, and not remembered, if there is none. */
    public function unpark(int $slot): bool
    {
        return Scheduler::$instance->io->unpark($slot);
    }

    /** Drives one round of the loop in place, for a Fiber that the loop did not start. */
    public function tick(): void
    {
        Scheduler::$instance->driver->tick();
    }

    public function getPoller(): PollerInterface|ext\Poller
    {
        return Scheduler::$instance->io->poller();
    }
}
