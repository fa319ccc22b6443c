<?php

declare(strict_types=1);

namespace phasync\Internal\Sync;

use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Core\Wake;
use phasync\Internal\Structure\Deferred;
use phasync\Internal\Structure\OnFree;
use WeakMap;

/**
 * The waiters of objects that serve as flags.
 *
 * @internal
 */
#[LoopCode]
final class Flags
{
    /** @var WeakMap<object, OnFree<WaitQueue>> */
    private WeakMap $waiters;

    public function __construct(
        private readonly Core $core,
        private readonly Deferred $deferred,
    ) {
        $this->waiters = new WeakMap();
    }

    public function waitersOf(object $flag): WaitQueue
    {
        if (!isset($this->waiters[$flag])) {
            $queue = new WaitQueue($this->core);
            $this->waiters[$flag] = new OnFree(
                $queue,
                $this->deferred,
                static fn(): int => $queue->wakeAll(Wake::Closed),
            );
        }
        return $this->waiters[$flag]->value;
    }

    public function await(WaitQueue $waiters, ?float $timeout): void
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
