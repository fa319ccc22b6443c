<?php

declare(strict_types=1);

namespace phasync;

use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Channel;
use phasync\Internal\Handback;
use phasync\Internal\Scheduler;
use phasync\Internal\Wait;
use phasync\Internal\Wake;

/**
 * The end of a channel that messages come out of.
 *
 * @implements \IteratorAggregate<int, mixed>
 */
#[LoopCode]
final class ReadChannel implements \IteratorAggregate
{
    /** @internal */
    public function __construct(
        /** @internal */
        public readonly Channel $channel,
    ) {}

    /**
     * The next message.
     *
     * @throws ChannelClosedException when the channel is closed and drained
     */
    public function read(?float $timeout = null): mixed
    {
        $channel = $this->channel;
        $scheduler = Scheduler::$instance;
        $caller = $scheduler->current;
        if (
            $timeout !== null
            || $channel->busy
            || $channel->loneReader !== null
            || $caller === null
            || $caller->cancellation
            || $caller->fiber !== Fiber::getCurrent()
        ) {
            $message = $channel->read($timeout);
        } else {
            // Scheduler::block(), inlined.
            $channel->loneReader = $caller;
            $caller->since = $scheduler->now;
            $caller->wait = Wait::CHANNEL_READ;
            try {
                Fiber::suspend(Handback::Parked);
            } catch (\Throwable $error) {
                $channel->loneReader = null;
                $caller->wait = Wait::NONE;
                throw $error;
            }
            $message = $caller->value;
            $caller->value = null;
        }
        if (!$message instanceof Wake) {
            return $message;
        }
        if ($channel->loneReader === $caller) {
            $channel->loneReader = null;
        }
        throw $message === Wake::Closed
            ? new ChannelClosedException('The channel is closed and has no more messages')
            : Wake::cancellation();
    }

    /** Each message, until the channel is closed and drained. */
    #[\Override]
    public function getIterator(): \Generator
    {
        try {
            while (true) {
                yield $this->read();
            }
        } catch (ChannelClosedException) {
            return;
        }
    }

    public function close(): void
    {
        $this->channel->close();
    }
}
