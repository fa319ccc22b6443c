<?php

declare(strict_types=1);

namespace phasync\Internal\Sync;

/**
 * The extension's Sender, which finds the property by name.
 *
 * @internal
 */
abstract class NativeSender extends \phasync\ext\Sender
{
    /** @var Channel */
    public $channel;
}
