<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Status;
use phasync\Internal\Structure\Coroutines;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Meter;
use phasync\Internal\Structure\Preempted;
use phasync\Internal\Structure\Scope;
use phasync\Internal\Task\Tasks;
use Throwable;

/**
 * Runs the coroutines of one round. While none is preempted, the Core does that alone.
 *
 * Otherwise a round ends with the first full slice, so that the loop polls, and the time is shared:
 * what the ready coroutines take, the preempted ones are owed.
 *
 * @internal
 */
#[LoopCode]
final class Dispatcher
{
    /** @var int nanoseconds */
    public int $slice = 20_000_000;

    /** Nanoseconds that the preempted coroutines are owed; below 0 if they are ahead. */
    private int $owed = 0;

    /** The ready queue has held a hog, and no round has gone through it in order since. */
    private bool $hogsAreQueued = false;

    /** The last round ended with a slice of some length. */
    private bool $afterSlice = false;

    /** The scope whose preempted coroutine is running again. */
    private ?Scope $released = null;

    private readonly PriorityBoost $priorityBoost;

    /** @mago-expect lint:excessive-parameter-list */
    public function __construct(
        private readonly Core $core,
        private readonly Coroutines $coroutines,
        private readonly Tasks $tasks,
        private readonly Preempted $preempted,
        private readonly Meter $meter,
        private readonly Gauges $gauges,
    ) {
        $this->priorityBoost = new PriorityBoost($core);
    }

    public function runRound(): void
    {
        if ($this->preempted->count > 0) {
            $this->share();
            return;
        }
        $this->owed = 0;
        do {
            try {
                $status = $this->core->runRound();
            } catch (Throwable $error) {
                $this->coroutines->crashed($error);
                unset($error);
                $status = Status::Ended;
                continue;
            }
            $this->coroutines->settle($status === Status::NoFiber ? $this->tasks->resume() : $status);
        } while ($status !== Status::Parked);
    }

    /** Runs a round one coroutine at a time, so that the Meter can time each turn. */
    public function runTimedRound(): void
    {
        if ($this->preempted->count > 0) {
            $this->share();
            return;
        }
        $this->owed = 0;
        $this->core->endRound();
        for ($count = $this->core->countReady(); $count > 0 && $this->preempted->count === 0; --$count) {
            $this->runNext();
        }
    }

    /** Queues those that waited for the running slice to end. */
    public function requeueHeld(): void
    {
        if ($this->released !== null) {
            $this->preempted->requeueHeld($this->released);
        }
    }

    private function share(): void
    {
        $core = $this->core;
        $afterHog = $this->preempted->foundHog;
        $mustBoost = $this->hogsAreQueued = $afterHog || $this->hogsAreQueued && $this->afterSlice;
        $this->preempted->foundHog = $this->afterSlice = false;
        // Far behind, the preempted ones go next, or hogs that keep coming would starve them.
        if ($afterHog && $this->owed > (1.5 * $this->slice)) {
            $this->runSlice();
            $this->afterSlice = true;
            return;
        }
        $wasQuiet = $core->countReady() === 0;
        $count = $mustBoost ? $this->priorityBoost->reorder() : $core->countReady();
        $held = $this->preempted->count;
        $start = $now = (int) hrtime(true);
        while ($count-- > 0 && ($now - $start) < $this->slice && $this->preempted->count <= $held) {
            $this->runNext();
            $held = min($held, $this->preempted->count);
            $now = (int) hrtime(true);
        }
        $this->owed = min($this->owed + $now - $start, 2 * $this->slice);
        if (!$this->preempted->foundHog && ($wasQuiet || $this->owed > 0)) {
            $this->runSlice();
        }
    }

    private function runNext(): void
    {
        /** @var ?Member $next */
        $next = $this->core->next();
        if ($next === null) {
            return;
        }
        $scope = $next->group->scope;
        if ($scope->holder === null || $scope->holder === $next) {
            $this->resume($next);
        } else {
            $scope->held[] = $next;
        }
    }

    private function runSlice(): void
    {
        $next = $this->preempted->next();
        if ($next === null) {
            return;
        }
        $start = (int) hrtime(true);
        try {
            $this->resume($next);
        } finally {
            $this->preempted->leave($next);
            $length = (int) hrtime(true) - $start;
            $this->owed = max($this->owed, 0) - $length;
            $this->afterSlice = $length > ($this->slice / 4);
        }
    }

    private function resume(Member $member): void
    {
        $scope = $member->group->scope;
        if ($scope->holder === $member) {
            $this->preempted->release($member);
        }
        [$outer, $this->released] = [$this->released, $scope];
        ++$this->gauges->singleTurns;
        if ($this->meter->isOn) {
            $this->meter->enter($scope);
        }
        try {
            try {
                $status = $this->core->resume($member);
            } catch (Throwable $error) {
                $this->coroutines->crashed($error);
                return;
            }
            $this->coroutines->settle($status === Status::NoFiber ? $this->tasks->resume() : $status);
        } finally {
            $this->core->current = null;
            $this->requeueHeld();
            $this->released = $outer;
        }
    }
}
