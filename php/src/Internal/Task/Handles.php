<?php

declare(strict_types=1);

namespace phasync\Internal\Task;

use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Structure\Coroutines;
use phasync\Internal\Structure\Failure;
use phasync\Internal\Structure\Failures;
use phasync\Internal\Structure\Member;
use phasync\Task;

/**
 * What a program can do with a Fiber from go() or a Task alike.
 *
 * @internal
 */
#[LoopCode]
final class Handles
{
    public function __construct(
        private readonly Core $core,
        private readonly Coroutines $coroutines,
        private readonly Failures $failures,
    ) {}

    /** Returns the record of a coroutine or a task, or null if that has ended. */
    public function find(Fiber|Task $handle): ?Member
    {
        if ($handle instanceof Fiber) {
            return $this->coroutines->find($handle);
        }
        return $handle->coroutine->generator === null ? null : $handle->coroutine;
    }

    /** The queue in which to wait for the end of $handle; null if it has ended. */
    public function awaitersOf(Fiber|Task $handle): ?WaitQueue
    {
        $target = $this->find($handle);
        if ($target === null) {
            return null;
        }
        /** @var ?Member $inside */
        $inside = $this->core->current;
        while ($inside !== null) {
            if ($inside === $target) {
                throw new \LogicException('A coroutine cannot await itself: await it from another one, or return');
            }
            $inside = $inside->owner();
        }
        return $target->awaiters ??= new WaitQueue($this->core);
    }

    public function await(Fiber|Task $handle, ?float $timeout): mixed
    {
        $this->awaitersOf($handle)?->wait(Wait::COROUTINE, $timeout);
        return $this->outcome($handle);
    }

    /** The result or exception of $handle, which has ended. */
    public function outcome(Fiber|Task $handle): mixed
    {
        if ($handle instanceof Fiber) {
            return $this->coroutines->outcome($handle);
        }
        $outcome = $handle->coroutine->value;
        return $outcome instanceof Failure ? throw $this->failures->claim($outcome) : $outcome;
    }
}
