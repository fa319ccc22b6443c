<?php

declare(strict_types=1);

namespace phasync\Internal;

use Fiber;
use Generator;
use phasync\Op;
use phasync\Task;

/**
 * Carries out the Op that a task yields. A wait is begun and finished in two calls, with no stack between them.
 *
 * @internal
 */
final class Operations
{
    /** Seconds between two tries of an accept that found no free descriptor. */
    private const ACCEPT_BACKOFF = 0.05;

    public function __construct(
        private readonly Scheduler $scheduler,
    ) {}

    /** @return mixed what the yield evaluates to, or Handback::Parked */
    public function perform(TaskCoroutine $task, Op $op): mixed
    {
        $lifecycle = $this->scheduler->lifecycle;
        /** @var Generator|Fiber|Task|resource|null $subject */
        $subject = $op->subject;
        if ($subject instanceof Generator) {
            $spawned = $this->scheduler->tasks->create($task, $subject);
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
        $watch = $io->watch(
            $task,
            $op->subject,
            $op->kind === Op::WRITABLE ? \phasync::WRITABLE : \phasync::READABLE,
            $slot,
        );
        if ($watch < 0) {
            return $op->kind === Op::ACCEPT
                ? throw new \ValueError('Argument $server must be a listening socket')
                : $op->subject;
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
    public function finishWait(TaskCoroutine $task): mixed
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
            $op->subject instanceof Fiber,
            $op->subject instanceof Task,
                => $this->scheduler->lifecycle->outcome($op->subject),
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
