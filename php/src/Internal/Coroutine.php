<?php

declare(strict_types=1);

namespace phasync\Internal;

use Fiber;

/**
 * The loop's record of one coroutine. Each property costs 16 bytes for each of a million tasks.
 *
 * Here and in the classes around it, what is assigned on each switch has its type in a comment:
 * PHP checks a declared type on every assignment, which more than doubles its cost.
 *
 * The body of a nested run() has a record of its own on its caller's Fiber.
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

    /** @var Group */
    public $group;

    /** @var int one of Wait. Whoever sets it back to NONE queues the coroutine, so it is queued once */
    public $wait = Wait::NONE;

    /** @var mixed the message of a waiting writer, or the unfinished Op of a task */
    public $subject = null;

    /** @var mixed what its waker left for it */
    public $value = null;

    /** @var int when it began to wait, in nanoseconds */
    public $since = 0;

    /** @var int in nanoseconds; 0 for none */
    public $deadline = 0;

    /** @var int its key in the heap of timers; 0 for none */
    public $timer = 0;

    public int $cancellation = 0;

    /** The run() that it is inside of. */
    public ?Group $nested = null;

    public ?WaitQueue $awaiters = null;

    public function mustStop(): bool
    {
        return $this->cancellation === self::CANCELLED;
    }

    public function cancel(): void
    {
        $this->cancellation |= self::CANCELLED;
        $this->deliverCancellation();
    }

    public function unshield(): void
    {
        $this->cancellation -= self::SHIELD;
        $this->deliverCancellation();
    }

    private function deliverCancellation(): void
    {
        if (!$this->mustStop()) {
            return;
        }
        if ($this->nested !== null) {
            $this->nested->cancel();
            return;
        }
        Scheduler::$instance->wake($this, Wake::Cancelled);
    }
}
