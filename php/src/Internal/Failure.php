<?php

declare(strict_types=1);

namespace phasync\Internal;

use Throwable;

/**
 * The exception that ended a coroutine. It goes to whoever awaits it, or else to its run().
 *
 * @internal
 */
final class Failure
{
    /**
     * @param ?Group $group null if it is a cancellation, or an awaiter has it
     * @param bool $selected it ended a select(), whose caller gets the chance to await it
     */
    public function __construct(
        private readonly Throwable $error,
        private ?Group $group,
        public readonly bool $selected = false,
    ) {
        if ($group !== null) {
            $group->undecided[spl_object_id($this)] = $this;
        }
    }

    /** Hands the exception to an awaiter. */
    public function claim(): Throwable
    {
        if ($this->group !== null) {
            unset($this->group->undecided[spl_object_id($this)]);
            $this->group = null;
        }
        return $this->error;
    }

    /** Hands the exception to the run(), unless an awaiter has it. */
    public function escalate(): void
    {
        $this->group?->fail($this->claim());
    }
}
