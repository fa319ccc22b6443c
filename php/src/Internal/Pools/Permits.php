<?php

declare(strict_types=1);

namespace phasync\Internal\Pools;

use phasync\DeadlockException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Core\Wake;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Interruptions;
use phasync\Internal\Structure\Member;
use phasync\PoolClosedException;
use phasync\TimeoutException;

/**
 * The permits of a pool: a semaphore that knows who holds it, and so can tell a wait that would never end.
 *
 * @internal
 */
#[LoopCode]
final class Permits
{
    public int $taken = 0;
    public int $waiting = 0;
    public int $timeouts = 0;
    public int $nanosecondsWaited = 0;

    /** @var array<int, int> by the id of a coroutine: how many it holds */
    private array $held = [];

    /** @var array<int, Member> by id: those that wait with no timeout, and keep a permit from coming back meanwhile */
    private array $askingAgain = [];

    private readonly WaitQueue $waiters;

    public function __construct(
        private readonly int $size,
    ) {
        $this->waiters = new WaitQueue(Loop::$core);
    }

    /** @return int a ticket for release() */
    public function take(?float $timeout): int
    {
        /** @var ?Member $caller */
        $caller = Loop::$core->current;
        if ($this->taken < $this->size) {
            ++$this->taken;
        } else {
            $this->wait($timeout);
        }
        $id = $caller === null ? 0 : \spl_object_id($caller);
        $this->held[$id] = ($this->held[$id] ?? 0) + 1;
        return $id;
    }

    public function release(int $ticket): void
    {
        if (--$this->held[$ticket] === 0) {
            unset($this->held[$ticket]);
        }
        // The permit goes straight to the next waiter, so that a newcomer cannot take it first.
        if ($this->waiting === 0 || $this->waiters->wakeOne() === null) {
            --$this->taken;
        }
    }

    public function close(): void
    {
        $this->waiters->wakeAll(Wake::Closed);
    }

    private function wait(?float $timeout): void
    {
        /** @var Member $caller */
        $caller = Loop::$core->caller();
        $own = $this->heldUpBy($caller);
        if ($own !== []) {
            $this->refuseDeadlock($caller, $own, $timeout);
            if ($timeout === null) {
                $this->askingAgain[spl_object_id($caller)] = $caller;
            }
        }
        ++$this->waiting;
        $start = (int) hrtime(true);
        try {
            if ($this->waiters->wait(Wait::PERMIT, $timeout) === Wake::Closed) {
                throw new PoolClosedException('The pool was closed before an item was free');
            }
        } catch (TimeoutException $error) {
            ++$this->timeouts;
            throw $error;
        } finally {
            --$this->waiting;
            $this->nanosecondsWaited += (int) hrtime(true) - $start;
            unset($this->askingAgain[spl_object_id($caller)]);
        }
    }

    /** @param array<int, int> $stuck */
    private function refuseDeadlock(Member $caller, array $stuck, ?float $timeout): void
    {
        $isAlone = array_sum($stuck) === $this->size;
        foreach ($this->askingAgain as $other) {
            if ($other->wait !== Wait::NONE) {
                $stuck += $this->heldUpBy($other);
            }
        }
        if (array_sum($stuck) < $this->size) {
            return;
        }
        $cause =
            "every item of the pool (it has {$this->size}) is lent to "
            . ($isAlone ? 'the code that asks for another' : 'a coroutine that waits for another')
            . '. Pass the item on instead of borrowing twice';
        if ($timeout === null) {
            throw new DeadlockException("Deadlock: {$cause}");
        }
        ++$this->timeouts;
        throw Interruptions::timeout($caller, Wait::DESCRIPTIONS[Wait::PERMIT], ", since {$cause}");
    }

    /** @return array<int, int> the part of $held that cannot come back while $waiter waits */
    private function heldUpBy(Member $waiter): array
    {
        $held = [];
        // A run() with a timeout will end the wait for those outside it.
        for ($member = $waiter; $member !== null && $member->deadline === 0; $member = $member->owner()) {
            $id = spl_object_id($member);
            if (isset($this->held[$id])) {
                $held[$id] = $this->held[$id];
            }
        }
        return $held;
    }
}
