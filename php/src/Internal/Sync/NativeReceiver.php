<?php

declare(strict_types=1);

namespace phasync\Internal\Sync;

/**
 * The extension's Receiver, which finds the property by name.
 *
 * @internal
 */
abstract class NativeReceiver extends \phasync\ext\Receiver
{
    /** @var Channel */
    public $channel;
}
