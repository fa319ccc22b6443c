<?php

declare(strict_types=1);

namespace phasync;

use phasync\Internal\Channel;

/** The end of a channel that messages go into. */
final class WriteChannel
{
    /** @internal */
    public function __construct(
        private readonly Channel $channel,
    ) {}

    /**
     * Returns once a reader or the buffer has $value. If it throws, nobody gets $value.
     *
     * @throws ChannelClosedException
     */
    public function write(mixed $value, ?float $timeout = null): void
    {
        $this->channel->write($value, $timeout);
    }

    public function close(): void
    {
        $this->channel->close();
    }
}
