<?php

declare(strict_types=1);

namespace phasync;

use phasync\Internal\Scheduler;
use phasync\Internal\TaskCoroutine;

/** A handle on a stackless coroutine, for await(), cancel() and select(). */
final class Task
{
    /** @internal */
    public function __construct(
        /** @internal */
        public readonly TaskCoroutine $coroutine,
    ) {}

    /** Leaves $value for the task: its plain `yield` evaluates to it. */
    public function send(mixed $value): void
    {
        $this->coroutine->sent = $value;
    }

    /** The last plain value that the task yielded. */
    public function current(): mixed
    {
        return $this->coroutine->yielded;
    }

    /** Nobody can await the task any more, so a failure of it belongs to its run(). */
    public function __destruct()
    {
        $this->coroutine->hasHandle = false;
        if ($this->coroutine->failure !== null) {
            Scheduler::$instance->deferred[] = $this->coroutine->failure->escalate(...);
        }
    }

    private function __clone(): void {}
}
