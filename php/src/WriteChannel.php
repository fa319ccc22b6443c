<?php

declare(strict_types=1);

namespace phasync;

use phasync\Internal\Channel;
use phasync\Internal\Scheduler;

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
        $channel = $this->channel;
        $reader = $channel->loneReader;
        if ($reader !== null && $timeout === null && $reader->wait) {
            // Scheduler::wake(), inlined.
            $channel->loneReader = null;
            $reader->wait = 0;
            $reader->value = $value;
            $scheduler = Scheduler::$instance;
            $scheduler->ring[$scheduler->tail++ & $scheduler->mask] = $reader;
            return;
        }
        $channel->write($value, $timeout);
    }

    public function close(): void
    {
        $this->channel->close();
    }
}
