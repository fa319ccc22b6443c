<?php

declare(strict_types=1);

namespace phasync\Internal\Task;

use Generator;
use phasync\Internal\Core\Stack;
use phasync\Internal\Structure\Failure;
use phasync\Internal\Structure\Member;

/**
 * The record of a task. Once it has ended, $value is its result or its Failure.
 *
 * @internal
 */
final class TaskCoroutine extends Member
{
    /** The innermost generator; null once the task has ended. */
    public ?Generator $generator = null;

    /** @var list<Generator> the generators that wait for it to return, outermost first */
    public array $callers = [];

    /** @var mixed the Generator that it has yet to start, or the Op that it is in the middle of */
    public $pending = null;

    /** @var int the extension's number for its buffers and error handlers, between two steps */
    public $state = 0;

    public mixed $yielded = null;
    public mixed $sent = null;

    /** @var ?\Closure(Failure): void null once its handle is gone. Until then, what the handle does as it goes */
    public ?\Closure $orphan = null;

    #[\Override]
    public function stack(): array
    {
        $stack = parent::stack();
        $generators = [...($stack === [] ? [$this->generator] : []), ...array_reverse($this->callers)];
        foreach (array_filter($generators) as $generator) {
            $stack = [...$stack, ...Stack::ofGenerator($generator)];
        }
        return $stack;
    }
}
