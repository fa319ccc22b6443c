<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use Closure;
use Generator;
use phasync\ext\LoopCode;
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

    /** @var int */
    private $cursor;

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
    public function messages(PacedQueue $queue): Generator
    {
        $backlog = $this->backlog;
        $key = spl_object_id($waiter = new Waiter());
        try {
            while (true) {
                if ($this->cursor < $backlog->end) {
                    $this->giveWay($queue);
                } else {
                    $queue->wait($backlog->waiting[$key] = $waiter);
                }
                for ($left = self::QUOTA; $left > 0 && $this->cursor < $backlog->end; --$left) {
                    $text = $backlog->messages[$this->cursor] ?? throw new SubscriberDroppedException(
                        "A subscriber of \"{$this->name}\" fell too far behind, and was dropped",
                    );
                    $backlog->move($this->cursor, ++$this->cursor);
                    yield $text;
                    unset($text);
                }
            }
        } finally {
            unset($backlog->waiting[$key]);
        }
    }

    private function giveWay(PacedQueue $queue): void
    {
        ++$this->backlog->yielding;
        try {
            $queue->giveWay();
        } finally {
            --$this->backlog->yielding;
        }
    }
}
