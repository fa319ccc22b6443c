<?php

declare(strict_types=1);

namespace phasync\Internal;

use Generator;

/**
 * The record of a task. Once it has ended, $value is its result.
 *
 * @internal
 */
final class TaskCoroutine extends Coroutine
{
    /** The innermost generator; null once the task has ended. */
    public ?Generator $generator = null;

    /** @var list<Generator> the generators that wait for it to return, outermost first */
    public array $callers = [];

    public mixed $yielded = null;
    public mixed $sent = null;
    public ?Failure $failure = null;
    public bool $hasHandle = true;
}
