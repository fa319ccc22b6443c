<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\DeadlockException;
use phasync\ext\LoopCode;

/**
 * One round of the loop: poll, fire timers, run what is ready, then at most one preempted coroutine.
 *
 * @internal
 */
#[LoopCode]
final class Driver
{
    /** Nanoseconds that ready coroutines get between two slices, so that a request of several waits ends in one go. */
    private const BETWEEN_SLICES = 2_000_000;

    /** Whether this run() has failed with a DeadlockException. */
    private bool $deadlocked = false;

    private int $nextSlice = 0;
    private readonly bool $hasSignals;

    public function __construct(
        private readonly Scheduler $scheduler,
    ) {
        $this->hasSignals = \function_exists('pcntl_signal_dispatch');
    }

    /** Runs rounds until $root has no coroutine left. */
    public function drive(Group $root): void
    {
        $this->deadlocked = false;
        while ($root->members) {
            try {
                if (!$this->round()) {
                    $this->breakDeadlock($root);
                }
            } catch (\Throwable $error) {
                // From a signal handler or a destructor that ran between coroutines.
                $this->scheduler->current = null;
                $root->fail($error);
            }
        }
    }

    public function tick(): void
    {
        $host = $this->scheduler->current;
        if ($host !== null) {
            try {
                // Where PHP forbids a switch, fail now and not with a coroutine taken off the queue.
                (new \Fiber(static fn(): bool => true))->start();
            } catch (\FiberError $error) {
                throw new \LogicException('tick() cannot run here: PHP forbids a switch of Fibers', 0, $error);
            }
        }
        $this->scheduler->preempted->releaseHeld();
        $this->scheduler->current = null;
        try {
            do {
                $this->round();
            } while ($host?->group->scope->held !== null); // The host may not go on beside a preempted one of its scope.
        } finally {
            $this->scheduler->current = $host;
        }
        if ($host?->mustStop() === true) {
            throw Wake::cancellation(); // Or a loop around tick() could never be stopped.
        }
    }

    /** @return bool false if nothing is ready and nothing could become so */
    private function round(): bool
    {
        $scheduler = $this->scheduler;
        if ($scheduler->deferred) {
            $this->runDeferred();
        }
        if ($scheduler->head === $scheduler->tail && $scheduler->preemptedCount === 0) {
            if (!$this->idle()) {
                return false;
            }
        } elseif ($scheduler->io->waits > 0) {
            $scheduler->io->poll(0.0);
        }
        if ($this->hasSignals) {
            \pcntl_signal_dispatch();
        }
        $scheduler->now = $now = (int) \hrtime(true);
        if ($scheduler->timers->count > 0) {
            $this->fireTimers($now);
        }
        if ($scheduler->preemptedCount === 0) {
            $scheduler->runReady();
            return true;
        }
        $quiet = $scheduler->head === $scheduler->tail;
        $preemptedBefore = $scheduler->preemptedCount;
        $scheduler->runReady();
        if ($scheduler->preemptedCount === $preemptedBefore && ($quiet || $now >= $this->nextSlice)) {
            $scheduler->preempted->runNext();
            $this->nextSlice = (int) hrtime(true) + self::BETWEEN_SLICES;
        }
        return true;
    }

    /** Blocks until something happens. False if nothing can. */
    private function idle(): bool
    {
        $scheduler = $this->scheduler;
        if ($this->hasSignals) {
            \pcntl_signal_dispatch(); // One that came while coroutines ran will not interrupt the poll.
        }
        if ($scheduler->head !== $scheduler->tail || $scheduler->deferred !== []) {
            return true;
        }
        $limit = $scheduler->signals->beforeBlocking();
        $deadline = $scheduler->timers->earliest();
        if ($deadline !== null) {
            $limit = \min($limit, \max(0, $deadline - (int) \hrtime(true)) / 1e9);
        } elseif ($scheduler->io->waits === 0 && !$scheduler->signals->canWake()) {
            return false;
        }
        $scheduler->io->poll($scheduler->head === $scheduler->tail && $scheduler->deferred === [] ? $limit : 0.0);
        return true;
    }

    private function fireTimers(int $now): void
    {
        while (($expired = $this->scheduler->timers->takeExpired($now)) !== null) {
            $expired->deadline = 0;
            if ($expired->nested === null) {
                $this->scheduler->wake($expired, Wake::TimedOut);
            } elseif ($expired->nested->members !== []) {
                $expired->nested->timedOut = true;
                $expired->nested->cancel();
            }
        }
    }

    private function runDeferred(): void
    {
        $actions = $this->scheduler->deferred;
        $this->scheduler->deferred = [];
        foreach ($actions as $action) {
            $action();
        }
    }

    private function breakDeadlock(Group $root): void
    {
        $scheduler = $this->scheduler;
        gc_collect_cycles(); // A flag or a handle may be held only by a cycle.
        if ($scheduler->deferred !== [] || $scheduler->head !== $scheduler->tail) {
            return;
        }
        $all = iterator_to_array(Dump::walk($root), preserve_keys: false);
        foreach ($all as $coroutine) {
            if ($coroutine->group->escalateUndecided()) {
                return;
            }
        }
        if (!$this->deadlocked) {
            $this->deadlocked = true;
            $text = "Deadlock: every coroutine waits, and nothing can wake one.\n" . Dump::of($scheduler);
            $root->fail(new DeadlockException($text));
            return;
        }
        // What still waits is shielded, and would wait for ever.
        foreach ($all as $coroutine) {
            if ($coroutine->nested === null) {
                $coroutine->cancellation |= Coroutine::CANCELLED;
                $scheduler->wake($coroutine, Wake::Cancelled);
            }
        }
    }
}
