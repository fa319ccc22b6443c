<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Closure;
use phasync\Internal\Structure\Trigger;
use Revolt\EventLoop\CallbackType;

/**
 * What changes with each event has its type in a comment, since PHP checks a declared one on every assignment.
 *
 * @internal
 */
final class Callback
{
    /** @var bool */
    public $isEnabled = false;

    public bool $isReferenced = true;

    /** @var bool it is among those of this tick, and has not been disabled since that began */
    public $isDue = false;

    /** The callback is parked in a blocking call. On Revolt's own drivers it could not be called again meanwhile, so it is not here. */
    public bool $isBlocked = false;

    /** The callback has fired while it was blocked. */
    public bool $isOwed = false;

    public ?Watch $watch = null;

    /** Of a timer or a signal. */
    public ?Trigger $trigger = null;

    /** @param mixed $subject the seconds, the stream or the signal */
    public function __construct(
        public readonly string $id,
        public readonly CallbackType $type,
        public readonly Closure $closure,
        public readonly mixed $subject = null,
    ) {}
}
