<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\ext\LoopCode;
use phasync\ext\Poller;
use phasync\StreamSelectPoller;

/**
 * Slots, and the waits on streams that are built on them.
 *
 * @internal
 */
#[LoopCode]
final class Io
{
    /** Tells the extension that the caller cannot be parked, so that its blocking call blocks. */
    private const NO_SLOT = -1;

    /** @var int */
    public $lastSlot = Sparse::FIRST_KEY;

    /** @var int how many waits the poller can end */
    public $waits = 0;

    /** @var array<int, Coroutine> */
    private $slots = [];

    private Poller|StreamSelectPoller|null $poller = null;
    private int|false $process;

    public function __construct(
        private readonly Scheduler $scheduler,
    ) {
        $this->process = getmypid();
    }

    public function poller(): Poller|StreamSelectPoller
    {
        if ($this->poller === null) {
            $this->process = getmypid();
            $closures = [$this->slotForPoller(...), $this->parkForPoller(...), $this->unpark(...)];
            $this->poller = \extension_loaded('phasync')
                ? new Poller(...$closures)
                : new StreamSelectPoller(...$closures);
        }
        return $this->poller;
    }

    public function park(int $slot, float $timeout): void
    {
        $caller = $this->scheduler->caller();
        if (isset($this->slots[$slot]) && $this->slots[$slot]->wait !== Wait::NONE) {
            throw new \LogicException("A coroutine is already parked on slot {$slot}: take a new one with getSlot()");
        }
        $this->slots[$slot] = $caller;
        try {
            $this->scheduler->block($caller, Wait::SLOT, $timeout);
        } finally {
            // @mago-expect analysis:redundant-null-coalesce unpark() empties the slot during the wait.
            if (($this->slots[$slot] ?? null) === $caller) {
                unset($this->slots[$slot]);
            }
        }
    }

    public function unpark(int $slot): bool
    {
        $parked = $this->slots[$slot] ?? null;
        if ($parked === null) {
            return false;
        }
        unset($this->slots[$slot]);
        if ($parked->wait) {
            // Scheduler::wake(), inlined.
            $parked->wait = 0;
            $parked->deadline = 0;
            $scheduler = $this->scheduler;
            $scheduler->ring[$scheduler->tail++ & $scheduler->mask] = $parked;
            return true;
        }
        return false;
    }

    /** Waits for $stream, and returns the directions of $mode that are ready. */
    public function await(mixed $stream, int $mode, ?float $timeout): int
    {
        $timeout = $timeout === null ? \PHP_FLOAT_MAX : Argument::seconds($timeout);
        $caller = $this->scheduler->caller();
        $slot = ++$this->lastSlot;
        $watch = $this->watch($caller, $stream, $mode, $slot);
        if ($watch < 0) {
            return -$watch;
        }
        try {
            $this->scheduler->block($caller, Wait::STREAM, $timeout);
        } finally {
            $ready = $this->unwatch($watch, $slot);
        }
        return $ready;
    }

    /** @return int a watch that wakes $waiter, or minus the directions that are ready without a wait */
    public function watch(Coroutine $waiter, mixed $stream, int $mode, int $slot): int
    {
        $poller = $this->poller ?? $this->poller();
        if ($poller instanceof StreamSelectPoller) {
            $this->noticeFork();
        }
        try {
            $watch = $poller->watch($stream, $mode, $slot);
        } catch (\Error $error) {
            $watch = $this->noticeFork() ? $poller->watch($stream, $mode, $slot) : throw $error;
        }
        if ($watch >= 0) {
            $this->slots[$slot] = $waiter;
            ++$this->waits;
        }
        return $watch;
    }

    /** @return int the directions that became ready */
    public function unwatch(int $watch, int $slot): int
    {
        unset($this->slots[$slot]);
        --$this->waits;
        return $this->poller?->unwatch($watch) ?? 0;
    }

    public function poll(float $maxTime): void
    {
        $poller = $this->poller ?? $this->poller();
        if ($poller instanceof StreamSelectPoller && $this->noticeFork()) {
            return;
        }
        try {
            $poller->poll($maxTime);
        } catch (\Error $error) {
            if (!$this->noticeFork()) {
                throw $error;
            }
        }
    }

    /**
     * After pcntl_fork(), gives the child a poller of its own. The coroutines that wait on streams
     * stay behind: their events are the parent's.
     */
    public function noticeFork(): bool
    {
        if ($this->process === getmypid()) {
            return false;
        }
        $this->process = getmypid();
        $this->poller?->reopen();
        $onStreams = array_filter(
            $this->slots,
            static fn(Coroutine $parked): bool => $parked->wait !== Wait::NONE && $parked->wait !== Wait::SLOT,
        );
        foreach ($onStreams as $slot => $parked) {
            unset($this->slots[$slot]);
            --$this->waits;
            Runs::leaveBehind($parked);
        }
        return true;
    }

    /** The $sleep of manage(). False has the call block, as with NO_SLOT. */
    public function sleepForHook(int $microseconds): bool
    {
        if (!$this->scheduler->inCoroutine()) {
            return false;
        }
        $this->scheduler->sleep($microseconds / 1e6);
        return true;
    }

    private function slotForPoller(): int
    {
        $current = $this->scheduler->current;
        return $current !== null && $current->fiber === \Fiber::getCurrent() ? ++$this->lastSlot : self::NO_SLOT;
    }

    private function parkForPoller(int $slot, float $timeout): void
    {
        $scheduler = $this->scheduler;
        $caller = $scheduler->current;
        // Any slot but NO_SLOT says that the Fiber is the current coroutine's.
        if ($slot < 0 || $caller === null || $caller->cancellation) {
            $caller = $scheduler->caller();
        }
        $this->slots[$slot] = $caller;
        ++$this->waits;
        try {
            $scheduler->block($caller, Wait::POLLER, $timeout);
        } finally {
            unset($this->slots[$slot]);
            --$this->waits;
        }
    }
}
