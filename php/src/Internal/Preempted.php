<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\ext\LoopCode;
use SplQueue;
use Throwable;

/**
 * The coroutines that were preempted, in turn. Each holds back the rest of its scope.
 *
 * @internal
 */
#[LoopCode]
final class Preempted
{
    /** @var SplQueue<Coroutine> */
    public readonly SplQueue $queue;

    /** @var list<Coroutine> ready, and of the scope whose preempted coroutine is running again */
    private array $stillHeld = [];

    public function __construct(
        private readonly Scheduler $scheduler,
    ) {
        $this->queue = new SplQueue();
    }

    public function add(Coroutine $coroutine): void
    {
        $coroutine->since = (int) hrtime(true);
        $coroutine->group->scope->held ??= [];
        $this->queue->enqueue($coroutine);
        ++$this->scheduler->preemptedCount;
    }

    /** Gives the one that has waited longest its next slice. */
    public function runNext(): void
    {
        $scheduler = $this->scheduler;
        $next = $this->queue->dequeue();
        --$scheduler->preemptedCount;
        $scope = $next->group->scope;
        $this->stillHeld = $scope->held ?? [];
        $scope->held = null;
        $scheduler->current = $next;
        try {
            $handback = $next->fiber?->resume();
        } catch (Throwable $error) {
            $scheduler->lifecycle->crashed($error);
            $handback = Handback::Parked;
        }
        if ($handback === Handback::Preempted && $scheduler->current->group->scope === $scope) {
            $scope->held = $this->stillHeld; // As one list: it can be long, and this happens on every slice.
            $this->stillHeld = [];
        }
        $this->releaseHeld();
        $scheduler->settle($handback);
        $scheduler->current = null;
    }

    /** Puts those that waited for the running slice back at the front of the ready queue. */
    public function releaseHeld(): void
    {
        $scheduler = $this->scheduler;
        foreach (array_reverse($this->stillHeld) as $held) {
            $scheduler->ring[--$scheduler->head & $scheduler->mask] = $held;
        }
        $this->stillHeld = [];
    }
}
