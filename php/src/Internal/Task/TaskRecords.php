<?php

declare(strict_types=1);

namespace phasync\Internal\Task;

use Closure;
use Generator;
use phasync\ext\LoopCode;
use phasync\Internal\Structure\Coroutines;
use phasync\Internal\Structure\Deferred;
use phasync\Internal\Structure\Failure;
use phasync\Internal\Structure\Failures;
use phasync\Internal\Structure\Member;
use phasync\Task;
use Throwable;

/**
 * Puts a task into the run() of its starter, and takes it out again.
 *
 * @internal
 */
#[LoopCode]
final class TaskRecords
{
    /** @var Closure(Failure): void */
    private readonly Closure $orphan;

    public function __construct(
        private readonly Coroutines $coroutines,
        private readonly Failures $failures,
        Deferred $deferred,
    ) {
        $this->orphan = static function (Failure $failure) use ($failures, $deferred): void {
            $deferred->actions[] = static fn() => $failures->escalate($failure);
        };
    }

    /** Makes a task that has not started and is not queued. */
    public function create(Member $starter, Generator $generator): Task
    {
        if (isset($starter->group->members[spl_object_id($generator)])) {
            throw new \LogicException('This Generator already runs as a task: call its function again for a new one');
        }
        self::requireUnfinished($generator);
        $task = new TaskCoroutine();
        $task->generator = $task->pending = $generator;
        $task->orphan = $this->orphan;
        $this->coroutines->adopt($starter, $task, $generator);
        if (\extension_loaded('phasync')) {
            $task->state = \phasync\ext\state_inherit();
        }
        return new Task($task);
    }

    public function end(TaskCoroutine $task, mixed $result, ?Throwable $error): void
    {
        if ($task->generator === null) {
            if ($error !== null) {
                $this->failures->fail($task->group, $error);
            }
            return;
        }
        // Held to the end: freeing them can run destructors.
        $generators = [...$task->callers, $task->generator];
        $task->generator = null;
        $task->callers = [];
        $task->value = $result;
        if ($error !== null) {
            $task->value = $failure = $this->failures->record($task, $error);
            if ($task->orphan === null) {
                $this->failures->escalate($failure);
            }
        }
        $this->coroutines->retire($task, spl_object_id($generators[0]));
        unset($generators); // Not at the return, where the tracing JIT mishandles a destructor's exception.
    }

    public static function requireUnfinished(Generator $generator): void
    {
        try {
            (new \ReflectionGenerator($generator))->getExecutingLine();
        } catch (\ReflectionException) {
            throw new \LogicException('This Generator has finished: call its function again for a new one');
        }
    }
}
