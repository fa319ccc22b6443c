<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\Wake;
use phasync\Internal\Sync\Channel;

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
        if ($timeout !== null || $channel->busy || $channel->loneReader !== null) {
            $message = $channel->read($timeout);
        } else {
            $channel->loneReader = $caller = $channel->core->caller();
            try {
                $message = $channel->core->block(Wait::CHANNEL_READ);
            } catch (\Throwable $error) {
                $channel->loneReader = $channel->loneReader === $caller ? null : $channel->loneReader;
                throw $error;
            }
        }
        if ($message === Wake::Closed) {
            throw new ChannelClosedException('The channel is closed and has no more messages');
        }
        return $message;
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
