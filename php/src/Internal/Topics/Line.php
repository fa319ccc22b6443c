<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Loop;

/**
 * Lets a few coroutines into each round of the loop, first come, first served.
 *
 * Woken together, 10,000 subscribers would make one round so long that no request is read. Each that gets its turn
 * wakes the next, so no coroutine has to watch the line.
 *
 * @internal
 */
#[LoopCode]
final class Line
{
    private const AT_ONCE = 32;

    /** @var \SplQueue<int> */
    private \SplQueue $slots;
    /** @var array<int, true> those that are woken and have not run */
    private array $woken = [];

    public function __construct(
        private readonly Loop $loop,
    ) {
        $this->slots = new \SplQueue();
    }

    /** @param array<int, mixed> $slots its keys are slots that were given to park() */
    public function admit(array $slots): void
    {
        foreach ($slots as $slot => $_) {
            $this->slots->enqueue($slot);
        }
        while (count($this->woken) < self::AT_ONCE && !$this->slots->isEmpty()) {
            $slot = $this->slots->dequeue();
            if (Loop::$core->unpark($slot)) {
                $this->woken[$slot] = true;
            }
        }
    }

    public function park(int $slot): void
    {
        try {
            $this->loop->io->park($slot, null, Wait::TOPIC);
        } finally {
            if (isset($this->woken[$slot])) {
                unset($this->woken[$slot]);
                $this->slots->isEmpty() || $this->admit([]);
            }
        }
    }

    /** Lets all who are in the line go first. */
    public function giveWay(): void
    {
        if ($this->slots->isEmpty()) {
            Loop::$core->yield();
            return;
        }
        $slot = Loop::$core->newSlot();
        $this->slots->enqueue($slot);
        $this->park($slot);
    }
}
