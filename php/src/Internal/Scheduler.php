<?php

declare(strict_types=1);

namespace phasync\Internal;

use Fiber;
use phasync\ext\LoopCode;
use Throwable;

/**
 * Decides who runs: the ready queue, and the switch into and out of a wait.
 *
 * @internal
 */
#[LoopCode]
final class Scheduler
{
    private const SMALLEST_RING = 64;
    private const MOST_WITHOUT_ROUND = 32;

    /** Replaced only where the old loop can never run again: after exit(), and in a child process. */
    public static self $instance;

    /** @var ?Coroutine */
    public $current = null;

    /** The group of the outermost run(); null outside it. */
    public ?Group $root = null;

    /** @var int the start of this round, in nanoseconds */
    public $now = 0;

    /** @var array<array-key, \Closure(): mixed> work that destructors and signal handlers left for the next round */
    public array $deferred = [];

    public readonly Preempted $preempted;

    public int $preemptedCount = 0;

    /** @var int the ready queue is $ring from $head up to $tail */
    public $head = 0;
    /** @var int */
    public $tail = 0;

    /** @var int how many more coroutines the ring has room for */
    public $room = self::SMALLEST_RING;

    /**
     * Has a place for every coroutine, so a wake neither allocates nor branches, and a signal
     * handler can wake one at any moment.
     *
     * @var array<int, ?Coroutine>
     */
    public $ring;

    public int $mask = self::SMALLEST_RING - 1;

    public readonly Timers $timers;
    public readonly Lifecycle $lifecycle;
    public readonly Shields $shields;
    public readonly Io $io;
    public readonly Tasks $tasks;
    public readonly Flags $flags;
    public readonly Signals $signals;
    public readonly Driver $driver;

    public function __construct()
    {
        $this->ring = array_fill(0, self::SMALLEST_RING, null);
        $this->preempted = new Preempted($this);
        $this->timers = new Timers();
        $this->lifecycle = new Lifecycle($this);
        $this->shields = new Shields();
        $this->io = new Io($this);
        $this->tasks = new Tasks($this);
        $this->flags = new Flags();
        $this->signals = new Signals($this);
        $this->driver = new Driver($this);
    }

    /** The coroutine that is about to wait. Throws if there is none, or it is cancelled. */
    public function caller(): Coroutine
    {
        $caller = $this->current;
        if ($caller === null || $caller->fiber !== Fiber::getCurrent()) {
            Runs::refuseWait();
        }
        if ($caller->cancellation === Coroutine::CANCELLED) {
            throw Wake::cancellation();
        }
        return $caller;
    }

    /** Whether the running code is on the Fiber of the current coroutine, and so may suspend it. */
    public function inCoroutine(): bool
    {
        return $this->current !== null && $this->current->fiber === Fiber::getCurrent();
    }

    /** Suspends $caller until wake(), and returns the value given there. */
    public function block(Coroutine $caller, int $wait, float $timeout): mixed
    {
        if ($timeout < \PHP_FLOAT_MAX) {
            $this->timers->set($caller, $timeout);
        }
        $caller->since = $this->now;
        $caller->wait = $wait;
        try {
            Fiber::suspend(Handback::Parked);
        } catch (Throwable $error) {
            $caller->wait = Wait::NONE;
            $caller->deadline = 0;
            throw $error;
        }
        $value = $caller->value;
        if ($value === null) {
            return null;
        }
        $caller->value = null;
        if ($value instanceof Wake) {
            if ($value === Wake::Cancelled) {
                throw Wake::cancellation();
            }
            if ($value === Wake::TimedOut && $wait !== Wait::SLEEP) {
                throw Wake::timeout($wait);
            }
        }
        return $value;
    }

    /** Ends the wait of $waiter with $value. False if something else has ended it. */
    public function wake(Coroutine $waiter, mixed $value = null): bool
    {
        if ($waiter->wait) {
            $waiter->wait = Wait::NONE;
            $waiter->deadline = 0;
            $waiter->value = $value;
            $this->ring[$this->tail++ & $this->mask] = $waiter;
            return true;
        }
        return false;
    }

    public function enqueue(Coroutine $coroutine): void
    {
        $this->ring[$this->tail++ & $this->mask] = $coroutine;
    }

    /** Sends $caller to the back of the ready queue, cancelled or not. */
    public function requeue(Coroutine $caller): void
    {
        $this->ring[$this->tail++ & $this->mask] = $caller;
        try {
            Fiber::suspend(Handback::Parked);
        } catch (\FiberError $error) {
            $this->ring[--$this->tail & $this->mask] = null;
            throw $error;
        }
    }

    public function sleep(float $seconds): void
    {
        // Even an endless sleep is a timer, and so no deadlock.
        $this->block($this->caller(), Wait::SLEEP, $seconds < 1e10 ? $seconds : 1e10);
    }

    /** The extension calls this between two iterations of a loop that has had its time. */
    public function preempt(): void
    {
        $running = $this->current;
        if ($running === null || $running->fiber !== Fiber::getCurrent()) {
            return;
        }
        Fiber::suspend(Handback::Preempted);
        if ($running->mustStop()) {
            throw Wake::cancellation();
        }
    }

    /**
     * Runs the coroutines that are ready now. Those that they wake come in the next round, which
     * follows in here, a few times over, while there is no stream, timer or hog to look at between.
     */
    public function runReady(): void
    {
        $end = $this->tail;
        $limit = $end + self::MOST_WITHOUT_ROUND;
        $io = $this->io;
        $timers = $this->timers;
        while (true) {
            if ($this->head >= $end) {
                $end = $this->tail;
                if ($this->head >= $end || $end > $limit || $io->waits | $timers->count | $this->preemptedCount) {
                    break;
                }
            }
            $place = $this->head++ & $this->mask;
            /** @var Coroutine $next */
            $next = $this->ring[$place];
            $this->ring[$place] = null;
            if ($this->preemptedCount && $next->group->scope->held !== null) {
                $next->group->scope->held[] = $next;
                continue;
            }
            $this->current = $next;
            try {
                $handback = ($next->fiber ?? $this->tasks->lendRunner($next))->resume();
            } catch (Throwable $error) {
                $this->lifecycle->crashed($error);
                unset($error);
                continue;
            }
            if ($handback !== Handback::Parked) {
                $this->settle($handback);
            }
        }
        $this->current = null;
    }

    /** Deals with the current coroutine, whose Fiber has just given control back. */
    public function settle(mixed $handback): void
    {
        /** @var Coroutine $coroutine */
        $coroutine = $this->current;
        if ($handback === Handback::Parked) {
            return;
        }
        if ($handback === Handback::RunnerFree) {
            $this->tasks->takeRunnerBack($coroutine);
        } elseif ($handback === Handback::Preempted) {
            $this->preempted->add($coroutine);
        } elseif ($coroutine->fiber?->isTerminated()) {
            $this->current = null; // The destructor of its result runs outside any coroutine.
            $this->lifecycle->fiberEnded($coroutine, null);
        } else {
            $this->enqueue($coroutine); // A bare Fiber::suspend() is a yield.
        }
    }

    /** Doubles the ring. With each entry in both halves, the new mask finds it wherever it was. */
    public function growRing(): void
    {
        $size = $this->mask + 1;
        $this->ring = [...$this->ring, ...$this->ring];
        $this->mask += $size;
        $this->room += $size;
        for ($place = $this->head; $place < $this->tail; ++$place) {
            $this->ring[($place + $size) & $this->mask] = null;
        }
    }
}
