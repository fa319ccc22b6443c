<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use Fiber;

/**
 * What the Core knows of a coroutine. Each property costs 16 bytes for each of a million tasks.
 *
 * What is assigned on each switch has its type in a comment: PHP checks a declared type on every assignment,
 * which more than doubles its cost. The extension finds these properties by name.
 *
 * @internal
 */
class Coroutine
{
    /** $cancellation is this when a wait must throw. */
    public const CANCELLED = 1;

    /** Each shield adds this to $cancellation. */
    public const SHIELD = 2;

    /** @var ?Fiber null once it has ended, and for a task that holds no stack */
    public $fiber = null;

    /** @var int one of Wait */
    public $wait = Wait::NONE;

    /** @var mixed what its waker left for it. Until then, the message of a waiting writer */
    public $value = null;

    /** @var int when it began to wait, in nanoseconds */
    public $since = 0;

    /** @var int in nanoseconds; 0 for none */
    public $deadline = 0;

    /** @var int its key among the timers; 0 for none */
    public $timer = 0;

    /** @var int */
    public $cancellation = 0;

    /** @var int how often it has been resumed */
    public $turns = 0;

    public function mustStop(): bool
    {
        return $this->cancellation === self::CANCELLED;
    }
}
