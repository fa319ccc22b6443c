<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\ext\LoopCode;

/**
 * Deadlines, in a binary heap with at most one entry for each coroutine.
 *
 * A wait that ends early only zeroes its deadline. The entry stays for the coroutine's next wait,
 * and is corrected when it reaches the top. So a timeout that never fires costs no heap work.
 *
 * @internal
 */
#[LoopCode]
final class Timers
{
    /** A century: longer would overflow nanoseconds. */
    private const LONGEST = 3.2e9;

    public int $count = 0;

    /** @var array<int, int> from 1; never later than the deadline of the owner */
    private array $keys = [0];

    /** @var array<int, Coroutine> from 1 */
    private array $owners = [];

    public function set(Coroutine $owner, float $seconds): void
    {
        $deadline = (int) \hrtime(true) + (int) (($seconds < self::LONGEST ? $seconds : self::LONGEST) * 1e9) + 1;
        $owner->deadline = $deadline;
        if ($owner->timer === 0) {
            $this->siftUp(++$this->count, $deadline, $owner);
        } elseif ($deadline < $this->keys[$owner->timer]) {
            $this->siftUp($owner->timer, $deadline, $owner);
        }
    }

    public function remove(Coroutine $owner): void
    {
        $place = $owner->timer;
        $owner->timer = 0;
        $key = $this->keys[$this->count];
        $last = $this->owners[$this->count];
        unset($this->keys[$this->count], $this->owners[$this->count]);
        if ($place > --$this->count) {
            return;
        }
        if ($key < $this->keys[$place]) {
            $this->siftUp($place, $key, $last);
        } else {
            $this->siftDown($place, $key, $last);
        }
    }

    /** Takes out the coroutine with the earliest deadline, if that is no later than $now. */
    public function takeExpired(int $now): ?Coroutine
    {
        if ($this->count === 0 || $this->keys[1] > $now || ($this->earliest() ?? PHP_INT_MAX) > $now) {
            return null;
        }
        $owner = $this->owners[1];
        $this->remove($owner);
        return $owner;
    }

    public function earliest(): ?int
    {
        while ($this->count > 0) {
            $owner = $this->owners[1];
            if ($owner->deadline === $this->keys[1]) {
                return $owner->deadline;
            }
            if ($owner->deadline === 0) {
                $this->remove($owner);
            } else {
                $this->siftDown(1, $owner->deadline, $owner);
            }
        }
        return null;
    }

    private function siftUp(int $place, int $key, Coroutine $owner): void
    {
        while ($place > 1 && $this->keys[$parent = $place >> 1] > $key) {
            $this->keys[$place] = $this->keys[$parent];
            $this->owners[$place] = $moved = $this->owners[$parent];
            $moved->timer = $place;
            $place = $parent;
        }
        $this->keys[$place] = $key;
        $this->owners[$place] = $owner;
        $owner->timer = $place;
    }

    private function siftDown(int $place, int $key, Coroutine $owner): void
    {
        while (($child = $place << 1) <= $this->count) {
            if ($child < $this->count && $this->keys[$child + 1] < $this->keys[$child]) {
                ++$child;
            }
            if ($this->keys[$child] >= $key) {
                break;
            }
            $this->keys[$place] = $this->keys[$child];
            $this->owners[$place] = $moved = $this->owners[$child];
            $moved->timer = $place;
            $place = $child;
        }
        $this->keys[$place] = $key;
        $this->owners[$place] = $owner;
        $owner->timer = $place;
    }
}
