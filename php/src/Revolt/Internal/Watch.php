<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Closure;
use phasync\Internal\Structure\Trigger;

/**
 * One direction of one stream. The poller allows it one waiter, and Revolt any number of callbacks.
 *
 * @internal
 */
final class Watch extends Trigger
{
    /** @var array<string, Callback> those that are enabled */
    public $callbacks = [];

    /** @var int the poller's number for it; -1 while the poller does not have it */
    public $handle = -1;

    /** How many callbacks there are, enabled or not. */
    public int $users = 0;

    /** @param int $sources the id of those that it is one of */
    public function __construct(
        Closure $fire,
        public readonly int $sources,
        public readonly mixed $stream,
        public readonly int $mode,
        public readonly int $slot,
    ) {
        parent::__construct($fire);
    }
}
