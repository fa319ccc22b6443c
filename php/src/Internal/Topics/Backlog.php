<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use phasync\ext\LoopCode;

/**
 * The messages of one topic that some subscriber of this process has yet to read. Each is kept once, for all of them.
 *
 * A subscriber is a cursor: the number of its next message. One whose cursor is before `$first` has been dropped.
 *
 * @internal
 */
#[LoopCode]
final class Backlog
{
    /** The bytes that a message takes beside its text. */
    private const OVERHEAD = 64;

    /** @var array<int, string> */
    public array $messages = [];
    public int $first = 0;
    public int $end = 0;
    public int $bytes = 0;
    public int $subscribers = 0;
    /** @var array<int, Waiter> of those who have read all */
    public array $waiting = [];
    /** How many are behind only because they have given way to others. */
    public int $yielding = 0;
    /** @var array<int, int> how many cursors are at each message */
    private array $cursors = [];

    public function add(string $text, int $limit): void
    {
        $this->messages[$this->end++] = $text;
        $this->bytes += strlen($text) + self::OVERHEAD;
        $this->trim($limit);
    }

    /** Drops every subscriber, for messages that never came. */
    public function lose(): void
    {
        $this->messages = $this->cursors = [];
        $this->bytes = 0;
        $this->first = ++$this->end;
    }

    /** Moves a subscriber's cursor. $from is null for one that joins, and $to for one that leaves. */
    public function move(?int $from, ?int $to): void
    {
        if ($to !== null) {
            $this->cursors[$to] = ($this->cursors[$to] ?? 0) + 1;
        }
        if ($from !== null && $from >= $this->first && --$this->cursors[$from] === 0) {
            unset($this->cursors[$from]);
            $this->trim(PHP_INT_MAX);
        }
    }

    private function trim(int $limit): void
    {
        while ($this->first < $this->end) {
            if (isset($this->cursors[$this->first]) && ($this->bytes <= $limit || $this->first === ($this->end - 1))) {
                return;
            }
            $this->bytes -= strlen($this->messages[$this->first]) + self::OVERHEAD;
            unset($this->cursors[$this->first], $this->messages[$this->first++]);
        }
        $this->messages = [];
    }
}
