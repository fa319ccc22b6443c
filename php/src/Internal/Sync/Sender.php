<?php

declare(strict_types=1);

namespace phasync\Internal\Sync;

use phasync\ext\LoopCode;

/**
 * The method of a WriteChannel. With the extension, this name is an alias of NativeSender.
 *
 * @internal
 */
#[LoopCode]
abstract class Sender
{
    /**
     * @internal
     * @var Channel
     */
    public $channel;

    /**
     * Returns once a reader or the buffer has $value. If it throws, nobody gets $value.
     *
     * @throws \phasync\ChannelClosedException
     */
    public function write(mixed $value, ?float $timeout = null): void
    {
        $this->channel->write($value, $timeout);
    }
}
