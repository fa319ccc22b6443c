<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use phasync\ext\LoopCode;

/**
 * Coroutines that wait for one thing, in order of arrival.
 *
 * One that timed out or was cancelled stays until it runs and leaves; wakers pass over it.
 *
 * @internal
 */
#[LoopCode]
final class WaitQueue
{
    /** @var array<int, Coroutine> by ticket */
    public array $waiters = [];

    private int $head = Sparse::FIRST_KEY;
    private int $tail = Sparse::FIRST_KEY;

    public function __construct(
        private readonly Core $core,
    ) {}

    /** Parks the caller here, and returns what its waker gave it. Meanwhile its $value is $offer. */
    public function wait(int $wait, ?float $timeout, mixed $offer = null): mixed
    {
        $caller = $this->core->caller();
        $this->waiters[$ticket = $this->tail++] = $caller;
        $caller->value = $offer;
        try {
            return $this->core->block($wait, $timeout);
        } finally {
            $caller->value = null;
            unset($this->waiters[$ticket]);
        }
    }

    /** @return int a ticket for leave() */
    public function join(Coroutine $waiter): int
    {
        $this->waiters[$this->tail] = $waiter;
        return $this->tail++;
    }

    public function leave(int $ticket): void
    {
        unset($this->waiters[$ticket]);
    }

    /** The coroutine that wakeOne() would wake. */
    public function first(): ?Coroutine
    {
        while (\count($this->waiters) > 0 && $this->head < $this->tail) {
            $waiter = $this->waiters[$this->head] ?? null;
            if ($waiter !== null && $waiter->wait !== Wait::NONE) {
                return $waiter;
            }
            unset($this->waiters[$this->head++]);
        }
        $this->head = $this->tail;
        return null;
    }

    public function wakeOne(mixed $value = null): ?Coroutine
    {
        $waiter = $this->first();
        if ($waiter !== null) {
            unset($this->waiters[$this->head++]);
            $this->core->wake($waiter, $value);
        }
        return $waiter;
    }

    /** @return int how many were waiting */
    public function wakeAll(mixed $value = null): int
    {
        $waiters = $this->waiters;
        $this->waiters = [];
        $this->head = $this->tail;
        $woken = 0;
        foreach ($waiters as $waiter) {
            $woken += (int) $this->core->wake($waiter, $value);
        }
        return $woken;
    }
}
