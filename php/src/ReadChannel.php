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
