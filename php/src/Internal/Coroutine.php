<?php

declare(strict_types=1);

namespace phasync\Internal;

use Fiber;

/**
 * The loop's record of one coroutine. Each property costs 16 bytes for each of a million tasks.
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

    /** Null once it has ended, and for a task that holds no stack. */
    public ?Fiber $fiber = null;

    public Group $group;

    /** One of Wait. Whoever sets it back to NONE queues the coroutine, so it is queued once. */
    public int $wait = Wait::NONE;

    /** The message of a waiting writer, or the unfinished Op of a task. */
    public mixed $subject = null;

    /** What its waker left for it. */
    public mixed $value = null;

    /** When it began to wait, in nanoseconds. */
    public int $since = 0;

    /** In nanoseconds; 0 for none. */
    public int $deadline = 0;

    /** Its place in the heap of timers; 0 for none. */
    public int $timer = 0;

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
