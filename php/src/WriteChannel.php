<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Sync\Channel;
use phasync\Internal\Sync\Sender;

/** The end of a channel that messages go into. */
#[LoopCode]
final class WriteChannel extends Sender
{
    /** @internal */
    public function __construct(Channel $channel)
    {
        $this->channel = $channel;
    }

    /**
     * Writes $value if a reader waits or the buffer has room, and says whether it did. It never waits.
     *
     * @throws ChannelClosedException
     */
    public function tryWrite(mixed $value): bool
    {
        return $this->channel->tryWrite($value);
    }

    /** Closes the channel at both ends. Readers still get what is in the buffer. */
    public function close(): void
    {
        $this->channel->close();
    }
}
