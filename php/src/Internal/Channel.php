<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\ChannelClosedException;
use phasync\ext\LoopCode;

/**
 * The state behind the two ends of a channel.
 *
 * A message changes hands in the step that wakes the other side. A timeout or a cancellation
 * either comes before that step or finds the wait over, so each message arrives exactly once.
 *
 * @internal
 */
#[LoopCode]
final class Channel
{
    /** Coroutines in select(). */
    public readonly WaitQueue $watchers;

    private readonly WaitQueue $readers;
    private readonly WaitQueue $writers;

    /** @var \SplQueue<mixed> */
    private readonly \SplQueue $buffer;

    private int $buffered = 0;
    private bool $closed = false;

    public function __construct(
        private readonly int $capacity,
    ) {
        if ($capacity < 0) {
            throw new \ValueError('Argument $bufferSize must not be negative: use 0 for an unbuffered channel');
        }
        $this->watchers = new WaitQueue();
        $this->readers = new WaitQueue();
        $this->writers = new WaitQueue();
        $this->buffer = new \SplQueue();
    }

    /** @return mixed the next message, or Wake::Closed */
    public function read(?float $timeout): mixed
    {
        $timeout = $timeout === null ? \PHP_FLOAT_MAX : Argument::seconds($timeout);
        $writer = $this->writers->waiters === [] ? null : $this->writers->wakeOne();
        if ($this->buffered > 0) {
            if ($writer === null) {
                --$this->buffered;
            } else {
                $this->buffer->enqueue($writer->subject);
            }
            return $this->buffer->dequeue();
        }
        if ($writer !== null) {
            return $writer->subject;
        }
        return $this->closed ? Wake::Closed : $this->readers->wait(Wait::CHANNEL_READ, $timeout);
    }

    public function write(mixed $message, ?float $timeout): void
    {
        $timeout = $timeout === null ? \PHP_FLOAT_MAX : Argument::seconds($timeout);
        if ($this->closed) {
            throw new ChannelClosedException('Cannot write to a closed channel');
        }
        if ($this->readers->waiters !== [] && $this->readers->wakeOne($message) !== null) {
            return;
        }
        if ($this->watchers->waiters !== []) {
            $this->watchers->wakeAll();
        }
        if ($this->buffered < $this->capacity) {
            ++$this->buffered;
            $this->buffer->enqueue($message);
            return;
        }
        if ($this->writers->wait(Wait::CHANNEL_WRITE, $timeout, $message) === Wake::Closed) {
            throw new ChannelClosedException('The channel was closed before a reader took the message');
        }
    }

    /** Whether read() would return without a wait. */
    public function isReadable(): bool
    {
        return $this->buffered > 0 || $this->closed || $this->writers->first() !== null;
    }

    public function close(): void
    {
        $this->closed = true;
        $this->readers->wakeAll(Wake::Closed);
        $this->writers->wakeAll(Wake::Closed);
        $this->watchers->wakeAll();
    }
}
