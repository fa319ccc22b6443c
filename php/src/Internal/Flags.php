<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\CancelledException;
use WeakMap;

/**
 * The waiters of objects that serve as flags.
 *
 * @internal
 */
final class Flags
{
    /** @var WeakMap<object, OnFree<WaitQueue>> */
    private WeakMap $waiters;

    public function __construct()
    {
        $this->waiters = new WeakMap();
    }

    public function waitersOf(object $flag): WaitQueue
    {
        if (!isset($this->waiters[$flag])) {
            $queue = new WaitQueue();
            $this->waiters[$flag] = new OnFree($queue, static fn(): int => $queue->wakeAll(Wake::Closed));
        }
        return $this->waiters[$flag]->value;
    }

    public function await(WaitQueue $waiters, float $timeout): void
    {
        if ($waiters->wait(Wait::FLAG, $timeout) === Wake::Closed) {
            throw new CancelledException('The flag was freed, so nothing can raise it', CancelledException::FLAG_FREED);
        }
    }

    public function raise(object $flag): int
    {
        return ($this->waiters[$flag] ?? null)?->value->wakeAll() ?? 0;
    }
}
