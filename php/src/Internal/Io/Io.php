<?php

declare(strict_types=1);

namespace phasync\Internal\Io;

use phasync\ext\LoopCode;
use phasync\ext\Poller;
use phasync\Internal\Core\Argument;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Forks;
use phasync\Internal\Core\Status;
use phasync\Internal\Core\Wait;
use phasync\Internal\Structure\Coroutines;
use phasync\Internal\Structure\Member;
use phasync\StreamSelectPoller;

/**
 * Waits on slots and streams, and the poller that ends them.
 *
 * @internal
 */
#[LoopCode]
final class Io
{
    public const READABLE = 1;
    public const WRITABLE = 2;

    /** Tells the extension that the caller cannot be parked, so that its blocking call blocks. */
    private const NO_SLOT = -1;

    /** After this many waits in a row that found their stream ready, the others get a turn. */
    private const MAX_WITHOUT_WAIT = 64;

    private int $withoutWait = 0;
    private Poller|StreamSelectPoller|null $poller = null;
    private int $process;

    public function __construct(
        private readonly Core $core,
        private readonly Coroutines $coroutines,
    ) {
        $this->process = Forks::mark();
    }

    public function poller(): Poller|StreamSelectPoller
    {
        if ($this->poller === null) {
            $this->process = Forks::mark();
            $closures = [$this->slotForPoller(...), $this->parkForPoller(...), $this->core->unpark(...)];
            $this->poller = \extension_loaded('phasync')
                ? new Poller(...$closures)
                : new StreamSelectPoller(...$closures);
        }
        return $this->poller;
    }

    public function park(int $slot, ?float $timeout, int $wait = Wait::SLOT): void
    {
        $caller = $this->core->caller();
        if (!$this->core->park($slot, $caller, $wait === Wait::POLLER)) {
            throw new \LogicException("A coroutine is already parked on slot {$slot}: take a new one with getSlot()");
        }
        try {
            $this->core->block($wait, $timeout);
        } finally {
            $this->core->vacate($slot, $caller);
        }
    }

    /** Waits for $stream, and returns the directions of $mode that are ready. */
    public function await(mixed $stream, int $mode, ?float $timeout): int
    {
        $timeout = $timeout === null ? null : Argument::timeout($timeout);
        $this->beforeWait();
        $caller = $this->core->caller();
        $slot = $this->core->newSlot();
        $watch = $this->watch($caller, $stream, $mode, $slot);
        if ($watch < 0) {
            return -$watch;
        }
        $this->withoutWait = 0;
        try {
            $this->core->block(Wait::STREAM, $timeout);
        } finally {
            $ready = $this->unwatch($caller, $watch, $slot);
        }
        return $ready;
    }

    /** Call this before a wait that may always be ready, and noteWait() if it was not. */
    public function beforeWait(): void
    {
        try {
            if ($this->isTimeToYield() && $this->core->inCoroutine()) {
                $this->core->suspend(Status::Yielded);
            }
        } catch (\FiberError) {
            return; // PHP forbids a switch here, and the wait may need none.
        }
    }

    public function isTimeToYield(): bool
    {
        return (++$this->withoutWait % self::MAX_WITHOUT_WAIT) === 0;
    }

    public function noteWait(): void
    {
        $this->withoutWait = 0;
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
            if (!$this->noticeFork()) {
                throw $error;
            }
            $watch = $poller->watch($stream, $mode, $slot);
        }
        if ($watch >= 0) {
            $this->core->park($slot, $waiter, true);
        }
        return $watch;
    }

    /** @return int the directions that became ready */
    public function unwatch(Coroutine $waiter, int $watch, int $slot): int
    {
        $this->core->vacate($slot, $waiter);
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
        if ($this->process === Forks::mark()) {
            return false;
        }
        $this->process = Forks::mark();
        $this->poller?->reopen();
        /** @var Member $parked */
        foreach ($this->core->vacatePolled() as $parked) {
            if ($parked->wait !== Wait::NONE) {
                $this->coroutines->abandon($parked);
            }
        }
        return true;
    }

    private function slotForPoller(): int
    {
        return $this->core->inCoroutine() ? $this->core->newSlot() : self::NO_SLOT;
    }

    private function parkForPoller(int $slot, float $timeout): void
    {
        $this->park($slot, $timeout < PHP_FLOAT_MAX ? $timeout : null, Wait::POLLER);
    }
}
