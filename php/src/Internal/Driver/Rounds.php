<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use phasync\ext\LoopCode;
use phasync\ext\Scheduler;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wake;
use phasync\Internal\Io\Io;
use phasync\Internal\Io\Signals;
use phasync\Internal\Structure\Cancellation;
use phasync\Internal\Structure\Deferred;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Meter;
use phasync\Internal\Structure\Preempted;

/**
 * One round of the loop: poll, run signal handlers, fire timers, run coroutines.
 *
 * @internal
 */
#[LoopCode]
#[Scheduler]
final class Rounds
{
    public readonly BackgroundTimers $backgroundTimers;
    private readonly bool $hasSignals;

    /** @mago-expect lint:excessive-parameter-list */
    public function __construct(
        private readonly Core $core,
        private readonly Io $io,
        private readonly Signals $signals,
        private readonly Deferred $deferred,
        private readonly Cancellation $cancellation,
        private readonly Preempted $preempted,
        public readonly Dispatcher $dispatcher,
        private readonly Meter $meter,
        public readonly Gauges $gauges,
    ) {
        $this->backgroundTimers = new BackgroundTimers();
        $this->hasSignals = \function_exists('pcntl_signal_dispatch');
    }

    /** @return bool false if nothing is ready and nothing could become so */
    public function run(): bool
    {
        $core = $this->core;
        if ($this->deferred->actions) {
            $this->deferred->run();
        }
        if ($core->countReady() === 0 && $this->preempted->count === 0) {
            if (!$this->idle()) {
                return false;
            }
        } elseif ($core->countPolled() > 0) {
            $this->io->poll(0.0);
        }
        if ($this->hasSignals) {
            \pcntl_signal_dispatch();
        }
        /** @var ?Member $owner */
        while (($owner = $core->beginRound()) !== null) {
            $this->cancellation->expire($owner);
        }
        if ($core->now < $this->meter->due) {
            $this->dispatcher->runRound();
        } else {
            $this->runWithGauges($core->now);
        }
        return true;
    }

    /** A round in the middle of a coroutine, for a Fiber that the loop did not start. */
    public function tick(): void
    {
        /** @var ?Member $host */
        $host = $this->core->current;
        if ($host !== null) {
            try {
                // Where PHP forbids a switch, fail now and not with a coroutine taken off the queue.
                (new \Fiber(static fn(): bool => true))->start();
            } catch (\FiberError $error) {
                throw new \LogicException('tick() cannot run here: PHP forbids a switch of Fibers', 0, $error);
            }
        }
        $this->dispatcher->requeueHeld();
        $this->core->current = null;
        try {
            do {
                $this->run();
            } while ($host?->group->scope->holder !== null); // The host may not go on beside a preempted one of its scope.
        } finally {
            $this->core->endRound();
            $this->core->current = $host;
        }
        if ($host?->mustStop() === true) {
            throw Wake::cancellation(); // Or a loop around tick() could never be stopped.
        }
    }

    private function runWithGauges(int $now): void
    {
        if ($now >= $this->backgroundTimers->due) {
            $this->backgroundTimers->run($now);
        }
        $this->meter->due = min($this->gauges->sample($now), $this->backgroundTimers->due);
        if ($this->meter->isOn) {
            $this->dispatcher->runTimedRound();
            $this->meter->enter(null);
        } else {
            $this->dispatcher->runRound();
        }
    }

    /**
     * Blocks until something happens. False if nothing can.
     *
     * @mago-expect analysis:impossible-type-comparison An asynchronous signal handler may make work at any point.
     */
    private function idle(): bool
    {
        if ($this->hasSignals) {
            \pcntl_signal_dispatch(); // One that came while coroutines ran will not interrupt the poll.
        }
        if ($this->core->countReady() > 0 || $this->deferred->actions !== []) {
            return true;
        }
        $limit = $this->signals->beforeBlocking();
        $deadline = $this->core->nextDeadline();
        if ($deadline === null && $this->core->countPolled() === 0 && !$this->signals->canWake()) {
            return false;
        }
        if ($deadline === null || $this->backgroundTimers->due < $deadline) {
            $deadline = $this->backgroundTimers->due;
        }
        $start = (int) \hrtime(true);
        if ($deadline !== PHP_INT_MAX) {
            $left = ($deadline - $start) / 1e9;
            $limit = $left < $limit ? $left : $limit;
        }
        $this->io->poll(
            $limit < 0.0 || $this->core->countReady() > 0 || \count($this->deferred->actions) > 0 ? 0.0 : $limit,
        );
        $this->gauges->idle += (int) \hrtime(true) - $start;
        return true;
    }
}
