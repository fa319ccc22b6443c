<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Sync\Channel;
use phasync\Internal\Sync\Receiver;

/**
 * The end of a channel that messages come out of.
 *
 * @implements \IteratorAggregate<int, mixed>
 */
#[LoopCode]
final class ReadChannel extends Receiver implements \IteratorAggregate
{
    /** @internal */
    public function __construct(Channel $channel)
    {
        $this->channel = $channel;
    }

    /**
     * Takes a message if one is there, and says whether it did. It never waits.
     *
     * @throws ChannelClosedException when the channel is closed and drained
     */
    public function tryRead(mixed &$message): bool
    {
        $isReadable = $this->channel->isReadable();
        $message = $isReadable ? $this->channel->read(null) : null;
        return $isReadable;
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

    /** Closes the channel at both ends. Readers still get what is in the buffer. */
    public function close(): void
    {
        $this->channel->close();
    }
}
