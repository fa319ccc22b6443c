<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Channel;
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
        $message = $this->channel->read($timeout);
        if ($message === Wake::Closed) {
            throw new ChannelClosedException('The channel is closed and has no more messages');
        }
        return $message;
    }

    /** Each message, until the channel is closed and drained. */
    #[\Override]
    public function getIterator(): \Generator
    {
        while (($message = $this->channel->read(null)) !== Wake::Closed) {
            yield $message;
        }
    }

    public function close(): void
    {
        $this->channel->close();
    }
}
