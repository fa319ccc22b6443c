<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use Closure;
use Generator;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;
use phasync\SubscriberDroppedException;

/**
 * One subscriber's place in a topic, from when it is made until it is freed.
 *
 * @internal
 */
#[LoopCode]
final class Subscription
{
    /** How many messages it takes before others get a turn. */
    private const QUOTA = 16;

    private int $cursor;

    /** @param Closure(string): void $onLast is told of a topic that has no subscriber left */
    public function __construct(
        private readonly string $name,
        private readonly Backlog $backlog,
        private readonly Closure $onLast,
    ) {
        $backlog->subscribers++;
        $backlog->move(null, $this->cursor = $backlog->end);
    }

    public function __destruct()
    {
        $this->backlog->move($this->cursor, null);
        if (--$this->backlog->subscribers === 0) {
            ($this->onLast)($this->name);
        }
    }

    /** @return Generator<int, string> */
    public function messages(Line $line): Generator
    {
        $backlog = $this->backlog;
        while (true) {
            $this->wait($line);
            for ($left = self::QUOTA; $left > 0 && $this->cursor < $backlog->end; $left--) {
                $text = $backlog->messages[$this->cursor] ?? throw new SubscriberDroppedException(
                    "A subscriber of \"$this->name\" fell too far behind, and was dropped",
                );
                $backlog->move($this->cursor, ++$this->cursor);
                yield $text;
                unset($text);
            }
        }
    }

    private function wait(Line $line): void
    {
        $backlog = $this->backlog;
        if ($this->cursor < $backlog->end) {
            $backlog->yielding++;
            try {
                $line->giveWay();
            } finally {
                $backlog->yielding--;
            }
            return;
        }
        $slot = Loop::$core->newSlot();
        $backlog->waiting[$slot] = true;
        try {
            $line->park($slot);
        } finally {
            unset($backlog->waiting[$slot]);
        }
    }
}
