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
 * wake the next, so no coroutine has to watch the line.
 *
 * @internal
 */
#[LoopCode]
final class Line
{
    private const AT_ONCE = 32;

    /** @var list<Ticket> the front of the line, last first */
    private $front = [];

    /** @var list<Ticket> the rest, in order */
    private $back = [];

    /** @var int how many are woken and have not run */
    private $called = 0;

    public function __construct(
        private readonly Core $core,
    ) {}

    /** @param array<int, Ticket> $tickets of coroutines that are in wait() */
    public function admit(array $tickets): void
    {
        array_push($this->back, ...$tickets);
        $this->call();
    }

    /** Waits until the ticket has been admitted and its turn has come. It may return sooner. */
    public function wait(Ticket $ticket): void
    {
        $ticket->holder = $this->core->caller();
        try {
            $this->core->block(Wait::TOPIC);
        } finally {
            $ticket->holder = null;
            if ($ticket->isCalled) {
                $ticket->isCalled = false;
                if (--$this->called <= (self::AT_ONCE >> 1)) {
                    $this->call();
                }
            }
        }
    }

    /** Lets all who are in the line go first. */
    public function giveWay(): void
    {
        if (!$this->front && !$this->back) {
            $this->core->yield();
            return;
        }
        $this->wait($this->back[] = new Ticket());
    }

    private function call(): void
    {
        while ($this->called < self::AT_ONCE && (\count($this->front) + \count($this->back)) > 0) {
            if (!$this->front) {
                [$this->front, $this->back] = [array_reverse($this->back), []];
            }
            /** @var Ticket $ticket */
            $ticket = \array_pop($this->front);
            if ($ticket->holder !== null && $this->core->wake($ticket->holder)) {
                $ticket->isCalled = true;
                ++$this->called;
            }
        }
    }
}
