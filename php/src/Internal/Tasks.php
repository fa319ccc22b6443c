<?php

declare(strict_types=1);

namespace phasync\Internal;

use Fiber;
use Generator;
use phasync\ext\LoopCode;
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
    private const SPARE_RUNNERS = 8;

    /** @var list<Fiber> */
    private array $spare = [];

    private readonly Operations $operations;

    public function __construct(
        private readonly Scheduler $scheduler,
    ) {
        $this->operations = new Operations($scheduler);
    }

    public function start(Generator $generator): Task
    {
        $scheduler = $this->scheduler;
        $starter = $scheduler->current ?? Runs::refuseStart('task');
        $task = $this->create($starter, $generator);
        $scheduler->current = $task->coroutine;
        try {
            $handback = $this->lendRunner($task->coroutine)->resume();
        } catch (Throwable $error) {
            // PHP refused the switch, or a stack for the runner.
            $scheduler->current = $starter;
            if ($task->coroutine->generator !== null) {
                $this->end($task->coroutine, null, null);
            }
            Runs::endIfAbandoned();
            throw $error;
        }
        $scheduler->lifecycle->carry($starter, $handback);
        $scheduler->current = $starter;
        return $task;
    }

    public function lendRunner(Coroutine $task): Fiber
    {
        $runner = \array_pop($this->spare);
        if ($runner === null) {
            $runner = new Fiber($this->serve(...));
            $runner->start();
        }
        return $task->fiber = $runner;
    }

    public function takeRunnerBack(Coroutine $task): void
    {
        if ($task->fiber !== null && \count($this->spare) < self::SPARE_RUNNERS) {
            $this->spare[] = $task->fiber;
        }
        $task->fiber = null;
    }

    public function dropRunners(): void
    {
        $this->spare = [];
    }

    public function end(TaskCoroutine $task, mixed $result, ?Throwable $error): void
    {
        /** @var Generator $outermost */
        $outermost = $task->callers[0] ?? $task->generator;
        $task->generator = null;
        $task->callers = [];
        $task->value = $result;
        if ($error !== null) {
            $task->failure = $this->scheduler->lifecycle->failureOf($task, $error);
            if (!$task->hasHandle) {
                $task->failure->escalate();
            }
        }
        $this->scheduler->lifecycle->retire($task, spl_object_id($outermost));
    }

    /** Makes a task that has not started and is not queued. */
    public function create(Coroutine $starter, Generator $generator): Task
    {
        $id = spl_object_id($generator);
        if (isset($starter->group->members[$id])) {
            throw new \LogicException('This Generator already runs as a task: call its function again for a new one');
        }
        self::requireUnfinished($generator);
        $task = new TaskCoroutine();
        $task->generator = $generator;
        $task->subject = $generator;
        $this->scheduler->lifecycle->adopt($starter, $task, $id);
        return new Task($task);
    }

    private static function requireUnfinished(Generator $generator): void
    {
        try {
            (new \ReflectionGenerator($generator))->getExecutingLine();
        } catch (\ReflectionException) {
            throw new \LogicException('This Generator has finished: call its function again for a new one');
        }
    }

    private function serve(): never
    {
        while (true) {
            Fiber::suspend(Handback::RunnerFree);
            /** @var TaskCoroutine $task */
            $task = $this->scheduler->current;
            $this->step($task);
            unset($task);
        }
    }

    /** Runs $task until it has to wait, or ends. */
    private function step(TaskCoroutine $task): void
    {
        $fresh = $task->subject instanceof Generator;
        $answer = null;
        $error = null;
        if ($fresh) {
            $task->subject = null;
        } else {
            try {
                $answer = $this->operations->finishWait($task);
            } catch (Throwable $error) {
                $answer = null;
            }
        }
        while ($answer !== Handback::Parked) {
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
                    self::requireUnfinished($yielded);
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

    private function pause(TaskCoroutine $task, mixed $yielded): Handback
    {
        $task->yielded = $yielded;
        $this->scheduler->enqueue($task);
        return Handback::Parked;
    }
}
