<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use Closure;
use Fiber;
use phasync\ext\LoopCode;
use SplQueue;
use Throwable;

/**
 * The Core without the extension.
 *
 * @internal
 */
#[LoopCode]
final class PhpCore implements Core
{
    private const MAX_BEYOND_ROUND = 32;

    /** @var ?Coroutine */
    public $current = null;

    /** @var int */
    public $now = 0;

    /** @var Closure(Wake, int): never */
    public $raise;

    /** @var SplQueue<Coroutine> */
    private SplQueue $ready;

    /** @var int how many of the ready queue are of this round */
    private $inRound = 0;

    /** @var int how many more may follow them */
    private $beyondRound = 0;

    /** @var int those that rounds have resumed, and $inRound */
    private $turns = 0;

    private Timers $timers;
    private int $lastSlot = Sparse::FIRST_KEY;

    /** @var array<int, Coroutine> by slot */
    private array $parked = [];

    /** @var array<int, true> by slot */
    private array $polled = [];

    /** @param Closure(): never $refuseWait says why the running code cannot wait */
    public function __construct(
        private readonly Closure $refuseWait,
        public readonly Buffers $buffers,
    ) {
        $this->raise = static fn(Wake $wake, int $wait) => $wake->raise($wait);
        $this->ready = new SplQueue();
        $this->timers = new Timers();
    }

    #[\Override]
    public function caller(): Coroutine
    {
        $caller = $this->current;
        if ($caller === null || $caller->fiber !== Fiber::getCurrent()) {
            ($this->refuseWait)();
        }
        if ($caller->cancellation === Coroutine::CANCELLED) {
            ($this->raise)(Wake::Cancelled, Wait::NONE);
        }
        if (\ob_get_level() !== $this->buffers->quiet) {
            $this->buffers->requireMovable();
        }
        return $caller;
    }

    #[\Override]
    public function inCoroutine(): bool
    {
        return $this->current !== null && $this->current->fiber === Fiber::getCurrent();
    }

    #[\Override]
    public function start(Coroutine $coroutine, Closure $fn, array $args): Status
    {
        $coroutine->fiber = new Fiber($fn);
        return $this->switchTo($coroutine, $args);
    }

    #[\Override]
    public function resume(Coroutine $coroutine): Status
    {
        if ($coroutine->fiber === null) {
            $this->current = $coroutine;
            return Status::NoFiber;
        }
        ++$coroutine->turns;
        return $this->switchTo($coroutine, null);
    }

    #[\Override]
    public function suspend(Status $status): void
    {
        Fiber::suspend($status);
    }

    #[\Override]
    public function yield(): void
    {
        $caller = $this->caller();
        Fiber::suspend(Status::Yielded);
        if ($caller->cancellation === Coroutine::CANCELLED) {
            ($this->raise)(Wake::Cancelled, Wait::NONE);
        }
    }

    #[\Override]
    public function block(int $wait, ?float $timeout = null): mixed
    {
        /** @var Coroutine $caller */
        $caller = $this->current;
        if ($timeout !== null) {
            $this->timers->set($caller, $timeout);
        }
        $caller->since = $this->now;
        $caller->wait = $wait;
        try {
            Fiber::suspend(Status::Parked);
        } catch (Throwable $error) {
            $caller->wait = Wait::NONE;
            $caller->deadline = 0;
            throw $error;
        }
        $value = $caller->value;
        $caller->value = null;
        if ($value instanceof Wake) {
            if ($value === Wake::Cancelled || $wait !== Wait::SLEEP && $value === Wake::TimedOut) {
                ($this->raise)($value, $wait);
            }
        }
        return $value;
    }

    #[\Override]
    public function wake(Coroutine $waiter, mixed $value = null): bool
    {
        if ($waiter->wait) {
            $waiter->wait = Wait::NONE;
            $waiter->deadline = 0;
            $waiter->value = $value;
            $this->ready->enqueue($waiter);
            return true;
        }
        return false;
    }

    #[\Override]
    public function ready(Coroutine $coroutine, bool $first = false): void
    {
        if ($first) {
            $this->ready->unshift($coroutine);
        } else {
            $this->ready->enqueue($coroutine);
        }
    }

    #[\Override]
    public function next(): ?Coroutine
    {
        return $this->ready->isEmpty() ? null : $this->ready->dequeue();
    }

    #[\Override]
    public function countReady(): int
    {
        return $this->ready->count();
    }

    #[\Override]
    public function beginRound(): ?Coroutine
    {
        $this->now = (int) \hrtime(true);
        while (($expired = $this->timers->takeExpired($this->now)) !== null) {
            $expired->deadline = 0;
            if ($expired->wait === Wait::GROUP || !$this->wake($expired, Wake::TimedOut)) {
                return $expired;
            }
        }
        $this->turns -= $this->inRound;
        $this->turns += $this->inRound = $this->ready->count();
        $this->beyondRound = self::MAX_BEYOND_ROUND;
        return null;
    }

    #[\Override]
    public function runRound(): Status
    {
        while (!$this->ready->isEmpty() && ($this->inRound > 0 || $this->extendRound())) {
            --$this->inRound;
            $status = $this->resume($this->ready->dequeue());
            if ($status === Status::Yielded && $this->current !== null) {
                $this->ready->enqueue($this->current);
            } elseif ($status !== Status::Parked) {
                return $status;
            }
        }
        $this->current = null;
        return Status::Parked;
    }

    #[\Override]
    public function countTurns(): int
    {
        return $this->turns - $this->inRound;
    }

    #[\Override]
    public function endRound(): void
    {
        $this->turns -= $this->inRound;
        $this->inRound = 0;
        $this->beyondRound = 0;
    }

    #[\Override]
    public function setTimer(Coroutine $owner, float $seconds): void
    {
        $this->timers->set($owner, $seconds);
    }

    #[\Override]
    public function clearTimer(Coroutine $owner): void
    {
        $owner->deadline = 0;
        if ($owner->timer !== 0) {
            $this->timers->remove($owner);
        }
    }

    #[\Override]
    public function nextDeadline(): ?int
    {
        return $this->timers->earliest();
    }

    #[\Override]
    public function newSlot(): int
    {
        return ++$this->lastSlot;
    }

    #[\Override]
    public function park(int $slot, Coroutine $waiter, bool $polled): bool
    {
        if (isset($this->parked[$slot]) && $this->parked[$slot]->wait !== Wait::NONE) {
            return false;
        }
        $this->parked[$slot] = $waiter;
        if ($polled) {
            $this->polled[$slot] = true;
        } else {
            unset($this->polled[$slot]);
        }
        return true;
    }

    #[\Override]
    public function unpark(int $slot): bool
    {
        $waiter = $this->parked[$slot] ?? null;
        unset($this->parked[$slot], $this->polled[$slot]);
        return $waiter !== null && $this->wake($waiter);
    }

    #[\Override]
    public function vacate(int $slot, Coroutine $waiter): void
    {
        if (($this->parked[$slot] ?? null) === $waiter) {
            unset($this->parked[$slot], $this->polled[$slot]);
        }
    }

    #[\Override]
    public function countPolled(): int
    {
        return \count($this->polled);
    }

    #[\Override]
    public function vacatePolled(): array
    {
        $waiters = array_intersect_key($this->parked, $this->polled);
        $this->parked = array_diff_key($this->parked, $this->polled);
        $this->polled = [];
        ksort($waiters);
        return array_values($waiters);
    }

    #[\Override]
    public function countHeld(): int
    {
        return $this->ready->count() + $this->timers->count + \count($this->parked);
    }

    #[\Override]
    public function reset(): void
    {
        $this->endRound();
        $this->turns = 0;
        $this->current = null;
        $this->ready = new SplQueue();
        $this->timers = new Timers();
        $this->parked = $this->polled = [];
    }

    /** @param ?array<array-key, mixed> $args null if it has started */
    private function switchTo(Coroutine $coroutine, ?array $args): Status
    {
        // It is no argument, or the trace of its exception would hold it.
        /** @var Fiber $fiber */
        $fiber = $coroutine->fiber;
        $buffers = $this->buffers;
        $starter = null;
        if (\ob_get_level() !== $buffers->quiet) {
            // A coroutine that resumes another has just started it.
            $starter = $this->inCoroutine() ? $this->current : null;
            $buffers->enterFrom($starter, $coroutine);
        }
        $this->current = $coroutine;
        try {
            $status = $args === null ? $fiber->resume() : $fiber->start(...$args);
        } finally {
            if ($starter !== null || \ob_get_level() !== $buffers->quiet) {
                /** @var ?Coroutine $left null after a step of a task */
                $left = $this->current;
                $buffers->giveBack($left ?? $coroutine, $fiber, $starter);
            }
        }
        if ($status instanceof Status) {
            return $status;
        }
        return $fiber->isTerminated() ? Status::Ended : Status::Yielded;
    }

    private function extendRound(): bool
    {
        $count = $this->ready->count();
        if ($count > $this->beyondRound || $this->timers->count > 0 || $this->polled !== []) {
            return false;
        }
        $this->beyondRound -= $count;
        $this->turns += $this->inRound = $count;
        return true;
    }
}
