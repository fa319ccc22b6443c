<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Sync\Channel;

/** The end of a channel that messages go into. */
#[LoopCode]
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
        $channel = $this->channel;
        $reader = $channel->loneReader;
        if ($reader !== null && $timeout === null && $channel->core->wake($reader, $value)) {
            $channel->loneReader = null;
            return;
        }
        $channel->write($value, $timeout);
    }

    public function close(): void
    {
        $this->channel->close();
    }
}
