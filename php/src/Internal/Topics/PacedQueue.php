<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wait;

/**
 * Lets a few coroutines into each round of the loop, first come, first served.
 *
 * Woken together, 10,000 subscribers would make one round so long that no request is read. Those who get their turn
 * wake the next, so no coroutine has to watch the queue.
 *
 * @internal
 */
#[LoopCode]
final class PacedQueue
{
    private const AT_ONCE = 32;

    /** @var list<Waiter> the front of the queue, last first */
    private $front = [];

    /** @var list<Waiter> the rest, in order */
    private $back = [];

    /** @var int how many are woken and have not run */
    private $woken = 0;

    public function __construct(
        private readonly Core $core,
    ) {}

    /** @param array<int, Waiter> $waiters of coroutines that are in wait() */
    public function admit(array $waiters): void
    {
        array_push($this->back, ...$waiters);
        $this->wakeSome();
    }

    /** Waits until the waiter has been admitted and its turn has come. It may return sooner. */
    public function wait(Waiter $waiter): void
    {
        $waiter->coroutine = $this->core->caller();
        try {
            $this->core->block(Wait::TOPIC);
        } finally {
            $waiter->coroutine = null;
            if ($waiter->isWoken) {
                $waiter->isWoken = false;
                if (--$this->woken <= (self::AT_ONCE >> 1)) {
                    $this->wakeSome();
                }
            }
        }
    }

    /** Lets all who are in the queue go first. */
    public function giveWay(): void
    {
        if (!$this->front && !$this->back) {
            $this->core->yield();
            return;
        }
        $this->wait($this->back[] = new Waiter());
    }

    private function wakeSome(): void
    {
        while ($this->woken < self::AT_ONCE && (\count($this->front) + \count($this->back)) > 0) {
            if (!$this->front) {
                [$this->front, $this->back] = [array_reverse($this->back), []];
            }
            /** @var Waiter $waiter */
            $waiter = \array_pop($this->front);
            if ($waiter->coroutine !== null && $this->core->wake($waiter->coroutine)) {
                $waiter->isWoken = true;
                ++$this->woken;
            }
        }
    }
}
