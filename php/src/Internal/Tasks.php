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

    /** Seconds between two tries of an accept that found no free descriptor. */
    private const ACCEPT_BACKOFF = 0.05;

    /** @var list<Fiber> */
    private array $spare = [];

    public function __construct(
        private readonly Scheduler $scheduler,
    ) {}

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

    private function create(Coroutine $starter, Generator $generator): Task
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
                $answer = $this->finishWait($task);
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
                        throw new \LogicException('A Generator cannot call itself: call its function again for a new one');
                    }
                    self::requireUnfinished($yielded);
                    $task->callers[] = $generator;
                    $task->generator = $yielded;
                    $fresh = true;
                    continue;
                }
                $answer = $yielded instanceof Op ? $this->perform($task, $yielded) : $this->pause($task, $yielded);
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

    /** @return mixed what the yield evaluates to, or Handback::Parked */
    private function perform(TaskCoroutine $task, Op $op): mixed
    {
        $lifecycle = $this->scheduler->lifecycle;
        /** @var Generator|Fiber|Task|resource|null $subject */
        $subject = $op->subject;
        if ($subject instanceof Generator) {
            $spawned = $this->create($task, $subject);
            $this->scheduler->enqueue($spawned->coroutine);
            return $spawned;
        }
        if ($op->kind === Op::CANCEL) {
            $target = \is_object($subject) ? $lifecycle->find($subject) : $task;
            $lifecycle->cancel($target);
            return $target === $task && $task->mustStop() ? throw Wake::cancellation() : null;
        }
        if (!\is_object($subject)) {
            return $this->beginWait($task, $op, $op->seconds);
        }
        $awaiters = $lifecycle->awaitersOf($subject);
        if ($awaiters === null) {
            return $lifecycle->outcome($subject);
        }
        $this->scheduler->caller();
        $task->subject = [$op, $awaiters, $awaiters->join($task)];
        return $this->park($task, Wait::COROUTINE, $op->seconds);
    }

    /** Starts a sleep, or a wait on a stream. */
    private function beginWait(TaskCoroutine $task, Op $op, float $timeout): mixed
    {
        $this->scheduler->caller();
        if ($op->kind === Op::SLEEP) {
            $task->subject = $op;
            if ($timeout > 0.0) {
                return $this->park($task, Wait::SLEEP, \min($timeout, 1e10));
            }
            $this->scheduler->enqueue($task);
            return Handback::Parked;
        }
        $io = $this->scheduler->io;
        $slot = ++$io->lastSlot;
        $watch = $io->watch($task, $op->subject, $op->kind === Op::WRITABLE ? \phasync::WRITABLE : \phasync::READABLE, $slot);
        if ($watch < 0) {
            return $op->kind === Op::ACCEPT ? throw new \ValueError('Argument $server must be a listening socket') : $op->subject;
        }
        $this->park($task, Wait::STREAM, $timeout);
        $task->subject = [$op, $watch, $slot, $task->deadline];
        return Handback::Parked;
    }

    private function park(TaskCoroutine $task, int $wait, float $timeout): Handback
    {
        if ($timeout < \PHP_FLOAT_MAX) {
            $this->scheduler->timers->set($task, $timeout);
        }
        $task->since = $this->scheduler->now;
        $task->wait = $wait;
        return Handback::Parked;
    }

    /** Withdraws the wait that $task woke from. Returns as perform() does. */
    private function finishWait(TaskCoroutine $task): mixed
    {
        /** @var Op|array{Op, WaitQueue|int|null, int, 3?: int}|null $pending */
        $pending = $task->subject;
        $outcome = $task->value;
        $task->subject = null;
        $task->value = null;
        if (!\is_array($pending)) {
            if ($task->cancellation === Coroutine::CANCELLED || $outcome === Wake::Cancelled) {
                throw Wake::cancellation();
            }
            if ($pending !== null) {
                return null;
            }
            $sent = $task->sent;
            $task->sent = null;
            return $sent;
        }
        [$op, $source, $ticket] = $pending;
        if ($source === null) {
            return $this->beginWait($task, $op, self::secondsUntil($pending[3] ?? 0)); // The back-off of an accept is over.
        }
        $source instanceof WaitQueue ? $source->leave($ticket) : $this->scheduler->io->unwatch($source, $ticket);
        if ($outcome instanceof Wake) {
            $wait = $source instanceof WaitQueue ? Wait::COROUTINE : Wait::STREAM;
            throw $outcome === Wake::Cancelled ? Wake::cancellation() : Wake::timeout($wait);
        }
        return match (true) {
            $op->subject instanceof Fiber, $op->subject instanceof Task => $this->scheduler->lifecycle->outcome($op->subject),
            $op->kind === Op::ACCEPT => $this->accept($task, $op, $pending[3] ?? 0),
            default => $op->subject,
        };
    }

    private function accept(TaskCoroutine $task, Op $op, int $deadline): mixed
    {
        $connection = Listener::accept($op->subject);
        if (!$connection instanceof Listener) {
            return $connection;
        }
        $left = self::secondsUntil($deadline);
        if ($left === 0.0) {
            throw Wake::timeout(Wait::STREAM);
        }
        if ($connection === Listener::Empty) {
            return $this->beginWait($task, $op, $left);
        }
        $this->scheduler->caller();
        $task->subject = [$op, null, 0, $deadline];
        return $this->park($task, Wait::SLEEP, min($left, self::ACCEPT_BACKOFF));
    }

    private static function secondsUntil(int $deadline): float
    {
        return $deadline === 0 ? PHP_FLOAT_MAX : max(0, $deadline - (int) hrtime(true)) / 1e9;
    }
}
