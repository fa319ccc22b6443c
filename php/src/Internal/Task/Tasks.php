<?php

declare(strict_types=1);

namespace phasync\Internal\Task;

use Fiber;
use Generator;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\PhpCore;
use phasync\Internal\Core\Status;
use phasync\Internal\Structure\Coroutines;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Roots;
use phasync\Internal\Structure\Trigger;
use phasync\Op;
use phasync\Task;
use Throwable;

/**
 * Runs generators as coroutines. A task has a runner Fiber only from one yield to the next.
 *
 * @internal
 */
#[LoopCode]
final class Tasks
{
    private const MAX_SPARE_RUNNERS = 8;

    /** @var list<Fiber> */
    private array $spare = [];

    private readonly bool $hasExtension;

    public function __construct(
        private readonly Core $core,
        private readonly Roots $roots,
        private readonly Coroutines $coroutines,
        private readonly TaskRecords $records,
        private readonly Operations $operations,
    ) {
        $this->hasExtension = \extension_loaded('phasync');
    }

    public function start(Generator $generator): Task
    {
        /** @var Member $starter */
        $starter = $this->core->current ?? $this->roots->refuseStart('task');
        $task = $this->records->create($starter, $generator);
        try {
            $status = $this->lendRunner($task->coroutine);
        } catch (Throwable $error) {
            $this->core->current = $starter;
            $this->records->end($task->coroutine, null, null);
            $this->roots->endIfAbandoned();
            throw $error;
        }
        if ($status !== Status::Parked) {
            $this->coroutines->settleNew($starter, $status);
        }
        $this->core->current = $starter;
        return $task;
    }

    /** Runs the current coroutine, for which the Core said Status::NoFiber. */
    public function resume(): Status
    {
        /** @var TaskCoroutine|Trigger $task */
        $task = $this->core->current;
        if ($task instanceof Trigger) {
            $this->core->current = null;
            ($task->fire)($task);
            return Status::Parked;
        }
        try {
            return $this->lendRunner($task);
        } catch (Throwable $error) {
            $this->core->current = null;
            $this->records->end($task, null, $error);
            return Status::Parked;
        }
    }

    public function dropRunners(): void
    {
        $this->spare = [];
    }

    /** Throws if PHP refuses the switch, or a stack for the runner. */
    private function lendRunner(Coroutine $task): Status
    {
        $task->fiber = \array_pop($this->spare);
        try {
            return (
                $task->fiber === null ? $this->core->start($task, $this->serve(...), []) : $this->core->resume($task)
            );
        } catch (Throwable $error) {
            $task->fiber = null;
            throw $error;
        }
    }

    /** A runner. It gives control back with no current coroutine, so that there is none to settle. */
    private function serve(): void
    {
        $hasExtension = $this->hasExtension;
        while (true) {
            /** @var TaskCoroutine $task */
            $task = $this->core->current;
            try {
                if ($hasExtension) {
                    \phasync\ext\isolate_enter($task->group->scope->isolate);
                    \phasync\ext\state_enter($task->state);
                }
                // A fatal error in a page must not take the runner along.
                if ($task->group->scope->isolate === 0) {
                    $this->step($task);
                } else {
                    \phasync\ext\request_guard($this->step(...), $task);
                }
                if ($hasExtension && $task->generator === null) {
                    \phasync\ext\state_enter(0);
                }
            } catch (Throwable $error) {
                $this->records->end($task, null, $error); // From the destructor of something that it left.
                unset($error);
            }
            if ($hasExtension && $task->generator !== null) {
                $task->state = \phasync\ext\state_leave();
            }
            $this->core->current = $task->fiber = null;
            unset($task);
            if ($hasExtension) {
                \phasync\ext\isolate_enter(0);
            }
            if (\count($this->spare) >= self::MAX_SPARE_RUNNERS) {
                return;
            }
            /** @var Fiber $runner */
            $runner = Fiber::getCurrent();
            $this->spare[] = $runner;
            unset($runner); // Or it would hold itself.
            $this->core->suspend(Status::Parked);
        }
    }

    /** Runs $task until it has to wait, or ends. */
    private function step(TaskCoroutine $task): void
    {
        $fresh = $task->pending instanceof Generator;
        $answer = null;
        $error = null;
        if ($fresh) {
            $task->pending = null;
        } else {
            try {
                $answer = $this->operations->finishWait($task);
            } catch (Throwable $error) {
                $answer = null;
            }
        }
        while ($answer !== Status::Parked) {
            /** @var Generator $generator */
            $generator = $task->generator;
            try {
                $yielded = match (true) {
                    $fresh => $generator->current(),
                    $error === null => $generator->send($answer),
                    default => $generator->throw($error),
                };
                $error = null;
                $returned = $yielded === null && !$generator->valid();
                $answer = $returned ? $generator->getReturn() : null;
            } catch (Throwable $error) {
                $yielded = null;
                $returned = true;
                $answer = null;
            }
            $fresh = false;
            if ($returned) {
                if ($task->callers === []) {
                    $this->end($task, $answer, $error);
                    return;
                }
                $task->generator = \array_pop($task->callers);
                continue;
            }
            try {
                if ($yielded instanceof Generator) {
                    if ($yielded === $generator) {
                        throw new \LogicException(
                            'A Generator cannot call itself: call its function again for a new one',
                        );
                    }
                    TaskRecords::requireUnfinished($yielded);
                    $task->callers[] = $generator;
                    $task->generator = $yielded;
                    $fresh = true;
                    continue;
                }
                $answer = $yielded instanceof Op
                    ? $this->operations->perform($task, $yielded)
                    : $this->pause($task, $yielded);
            } catch (Throwable $error) {
                $answer = null;
            }
        }
    }

    private function end(TaskCoroutine $task, mixed $result, ?Throwable $error): void
    {
        try {
            if ($this->core instanceof PhpCore) {
                $this->core->buffers->flush();
            } else {
                \phasync\ext\state_flush();
            }
        } catch (Throwable $fromHandler) {
            $error ??= $fromHandler;
        }
        $this->records->end($task, $result, $error);
    }

    private function pause(TaskCoroutine $task, mixed $yielded): Status
    {
        $task->yielded = $yielded;
        $this->core->ready($task);
        return Status::Parked;
    }
}
