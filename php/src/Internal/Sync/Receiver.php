<?php

declare(strict_types=1);

namespace phasync\Internal\Sync;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\Wake;

/**
 * The method of a ReadChannel. With the extension, this name is an alias of NativeReceiver.
 *
 * @internal
 */
#[LoopCode]
abstract class Receiver
{
    /**
     * @internal
     * @var Channel
     */
    public $channel;

    /**
     * The next message.
     *
     * @throws \phasync\ChannelClosedException when the channel is closed and drained
     */
    public function read(?float $timeout = null): mixed
    {
        $channel = $this->channel;
        if ($timeout !== null || $channel->busy || $channel->loneReader !== null) {
            return $channel->read($timeout);
        }
        $channel->loneReader = $caller = $channel->core->caller();
        try {
            $message = $channel->core->block(Wait::CHANNEL_READ);
        } catch (\Throwable $error) {
            if ($channel->loneReader === $caller) {
                $channel->loneReader = null;
            }
            throw $error;
        }
        return $message === Wake::Closed ? $channel->read(null) : $message;
    }
}
