<?php

declare(strict_types=1);

namespace phasync\Internal\Sync;

use phasync\ChannelClosedException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Core\Wake;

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
    /** @var Core */
    public $core;

    /** Coroutines in select() on the read end. */
    public readonly WaitQueue $watchers;

    /** Coroutines in select() on the write end. Each counts as $busy, so that no reader takes the fast path. */
    public ?WaitQueue $writeWatchers = null;

    private readonly WaitQueue $readers;
    private readonly WaitQueue $writers;

    /** @var \SplQueue<mixed> */
    private readonly \SplQueue $buffer;

    /** @var ?Coroutine a reader that came when nothing else was going on, and so is first. */
    public $loneReader = null;

    /** @var int how many messages, queued coroutines and closes there are. At 0 a reader may be the lone one */
    public $busy = 0;

    private int $buffered = 0;
    private bool $closed = false;

    public function __construct(
        Core $core,
        private readonly int $capacity,
    ) {
        if ($capacity < 0) {
            throw new \ValueError('Argument $bufferSize must not be negative: use 0 for an unbuffered channel');
        }
        $this->core = $core;
        $this->watchers = new WaitQueue($core);
        $this->readers = new WaitQueue($core);
        $this->writers = new WaitQueue($core);
        $this->buffer = new \SplQueue();
    }

    public function read(?float $timeout): mixed
    {
        $timeout = Argument::timeout($timeout);
        $this->writeWatchers?->wakeAll();
        $writer = $this->writers->waiters ? $this->writers->first() : null;
        $offered = $writer?->value;
        if ($writer !== null) {
            $this->writers->wakeOne();
        }
        if ($this->buffered > 0) {
            if ($writer === null) {
                --$this->buffered;
                --$this->busy;
            } else {
                $this->buffer->enqueue($offered);
            }
            return $this->buffer->dequeue();
        }
        if ($writer !== null) {
            return $offered;
        }
        $message = $this->closed ? Wake::Closed : $this->queue($this->readers, Wait::CHANNEL_READ, $timeout);
        if ($message === Wake::Closed) {
            throw new ChannelClosedException('The channel is closed and has no more messages');
        }
        return $message;
    }

    public function write(mixed $message, ?float $timeout): void
    {
        $timeout = Argument::timeout($timeout);
        if ($this->closed) {
            throw new ChannelClosedException('Cannot write to a closed channel');
        }
        if ($this->loneReader !== null && $this->wakeLoneReader($message)) {
            return;
        }
        if (\count($this->readers->waiters) > 0 && $this->readers->wakeOne($message) !== null) {
            return;
        }
        if ($this->watchers->waiters) {
            $this->watchers->wakeAll();
        }
        if ($this->buffered < $this->capacity) {
            ++$this->buffered;
            ++$this->busy;
            $this->buffer->enqueue($message);
            return;
        }
        if ($this->queue($this->writers, Wait::CHANNEL_WRITE, $timeout, $message) === Wake::Closed) {
            throw new ChannelClosedException('The channel was closed before a reader took the message');
        }
    }

    /** Returns true if read() would return without a wait. */
    public function isReadable(): bool
    {
        return $this->buffered > 0 || $this->closed || $this->writers->first() !== null;
    }

    /** Returns true if tryWrite() would not return false. */
    public function isWritable(): bool
    {
        return $this->hasRoom() || $this->isAwaited();
    }

    public function tryWrite(mixed $message): bool
    {
        if ($this->hasRoom()) {
            $this->write($message, null);
            return true;
        }
        if (!$this->isAwaited()) {
            return false;
        }
        // select() takes nothing, so the message waits for that reader in the buffer, even if there is to be none.
        ++$this->buffered;
        ++$this->busy;
        $this->buffer->enqueue($message);
        $this->watchers->wakeAll();
        return true;
    }

    public function close(): void
    {
        $this->closed = true;
        ++$this->busy;
        $this->wakeLoneReader(Wake::Closed);
        $this->readers->wakeAll(Wake::Closed);
        $this->writers->wakeAll(Wake::Closed);
        $this->watchers->wakeAll();
        $this->writeWatchers?->wakeAll();
    }

    /** Returns true if write() would end without a wait. */
    private function hasRoom(): bool
    {
        return (
            $this->closed
            || $this->buffered < $this->capacity
            || ($this->loneReader->wait ?? Wait::NONE) !== Wait::NONE
            || $this->readers->first() !== null
        );
    }

    /** Returns true if a reader is in select(). Unless that counted, two who select on the two ends would never meet. */
    private function isAwaited(): bool
    {
        return $this->watchers->first() !== null;
    }

    private function wakeLoneReader(mixed $message): bool
    {
        $reader = $this->loneReader;
        $this->loneReader = null;
        return $reader !== null && $this->core->wake($reader, $message);
    }

    private function queue(WaitQueue $queue, int $wait, ?float $timeout, mixed $message = null): mixed
    {
        ++$this->busy;
        try {
            return $queue->wait($wait, $timeout, $message);
        } finally {
            --$this->busy;
        }
    }
}
