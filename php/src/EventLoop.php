<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Loop;

/** The part of the loop that is open to code which brings its own way of waiting. */
#[LoopCode]
final class EventLoop
{
    /** Seconds that a coroutine runs before it is preempted, unless phasync.preempt_interval says otherwise. */
    public const PREEMPT_INTERVAL = 0.02;

    /** A number that no other wait has. */
    public function getSlot(): int
    {
        return Loop::$core->newSlot();
    }

    /** Suspends the calling coroutine until unpark($slot). */
    public function park(int $slot, ?float $timeout = PHP_FLOAT_MAX): void
    {
        Loop::$current->io->park($slot, Argument::timeout($timeout));
    }

    /** Queues the coroutine that is parked on $slot. False, and not remembered, if there is none. */
    public function unpark(int $slot): bool
    {
        return Loop::$core->unpark($slot);
    }

    /** Drives one round of the loop in place, for a Fiber that the loop did not start. */
    public function tick(): void
    {
        Loop::$current->rounds->tick();
    }

    /** The extension's poller if that is loaded, and otherwise a StreamSelectPoller. */
    public function getPoller(): PollerInterface|ext\Poller
    {
        return Loop::$current->io->poller();
    }
}
