<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use phasync\ext\LoopCode;
use SplMinHeap;

/**
 * Deadlines, in a heap with at most one live entry for each coroutine.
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
    private const MAX_SECONDS = 3.2e9;

    private const SPARE_KEYS = 256;

    /** @var int how many coroutines have an entry */
    public $count = 0;

    /** @var SplMinHeap<int> plain integers, which it compares in C. Those without an owner are dead */
    private SplMinHeap $heap;

    /** @var array<int, Coroutine> by key, which is never later than the owner's deadline */
    private $owners = [];

    public function __construct()
    {
        $this->heap = new SplMinHeap();
    }

    public function set(Coroutine $owner, float $seconds): void
    {
        $deadline =
            (int) \hrtime(true) + (int) (($seconds < self::MAX_SECONDS ? $seconds : self::MAX_SECONDS) * 1e9) + 1;
        $owner->deadline = $deadline;
        if (!$owner->timer) {
            $this->insert($owner);
        } elseif ($deadline < $owner->timer) {
            $this->remove($owner);
            $this->insert($owner);
        }
    }

    public function remove(Coroutine $owner): void
    {
        $key = $owner->timer;
        $owner->timer = 0;
        if (($this->owners[$key] ?? null) !== $owner) {
            return; // Its key is from before a reset of the Core.
        }
        unset($this->owners[$key]);
        if (\count($this->heap) > ((2 * --$this->count) + self::SPARE_KEYS)) {
            $this->heap = new SplMinHeap();
            // PHP never shrinks an array.
            [$owners, $this->owners] = [$this->owners, []];
            foreach ($owners as $live => $other) {
                $this->owners[$live] = $other;
                $this->heap->insert($live);
            }
        }
    }

    /** Takes out the coroutine with the earliest deadline, if that is no later than $now. */
    public function takeExpired(int $now): ?Coroutine
    {
        while ($this->count && ($key = $this->heap->top()) <= $now) {
            $owner = $this->takeTop($key);
            if ($owner !== null) {
                return $owner;
            }
        }
        return null;
    }

    public function earliest(): ?int
    {
        while ($this->count) {
            $key = $this->heap->top();
            if (isset($this->owners[$key]) && $this->owners[$key]->deadline === $key) {
                return $key;
            }
            $this->takeTop($key);
        }
        return null;
    }

    /** Returns the owner if $key, the top, is its deadline. An owner with a later one gets a new entry. */
    private function takeTop(int $key): ?Coroutine
    {
        $this->heap->extract();
        $owner = $this->owners[$key] ?? null;
        if ($owner === null) {
            return null;
        }
        unset($this->owners[$key]);
        $owner->timer = 0;
        --$this->count;
        if ($owner->deadline === $key) {
            return $owner;
        }
        if ($owner->deadline) {
            $this->insert($owner);
        }
        return null;
    }

    private function insert(Coroutine $owner): void
    {
        $key = $owner->deadline;
        while (isset($this->owners[$key])) {
            $owner->deadline = ++$key; // Of equal deadlines, the one that was set first fires first.
        }
        $this->owners[$key] = $owner;
        $owner->timer = $key;
        ++$this->count;
        $this->heap->insert($key);
    }
}
