<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Structure\Failure;
use phasync\Internal\Task\TaskCoroutine;

/**
 * A handle on a stackless coroutine, for await(), cancel() and select().
 *
 * @template-covariant T = mixed
 * @mago-expect analysis:unused-template-parameter It is the type of what await() returns.
 */
#[LoopCode]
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
        [$orphan, $this->coroutine->orphan] = [$this->coroutine->orphan, null];
        if ($orphan !== null && $this->coroutine->value instanceof Failure) {
            $orphan($this->coroutine->value);
        }
    }

    private function __clone(): void {}
}
