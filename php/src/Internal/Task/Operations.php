<?php

declare(strict_types=1);

namespace phasync\Internal\Task;

use Fiber;
use Generator;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Status;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Core\Wake;
use phasync\Internal\Io\Io;
use phasync\Internal\Io\Listener;
use phasync\Internal\Structure\Interruptions;
use phasync\Internal\Structure\Shields;
use phasync\Op;
use phasync\Task;

/**
 * Carries out the Op that a task yields. A wait is begun and finished in two calls, with no stack between them.
 *
 * @internal
 */
#[LoopCode]
final class Operations
{
    /** Seconds between two tries of an accept that found no free descriptor. */
    private const ACCEPT_BACKOFF = 0.05;

    public function __construct(
        private readonly Core $core,
        private readonly Io $io,
        private readonly Handles $handles,
        private readonly Shields $shields,
        private readonly TaskRecords $records,
    ) {}

    /** @return mixed what the yield evaluates to, or Status::Parked */
    public function perform(TaskCoroutine $task, Op $op): mixed
    {
        /** @var Generator|Fiber|Task|resource|null $subject */
        $subject = $op->subject;
        if ($subject instanceof Generator) {
            $spawned = $this->records->create($task, $subject);
            $this->core->ready($spawned->coroutine);
            return $spawned;
        }
        if ($op->kind === Op::CANCEL) {
            $target = \is_object($subject) ? $this->handles->find($subject) : $task;
            $this->shields->cancelByName($target);
            return $target === $task && $task->mustStop() ? throw Wake::cancellation() : null;
        }
        if (!\is_object($subject)) {
            return $this->beginWait($task, $op, $op->seconds);
        }
        $awaiters = $this->handles->awaitersOf($subject);
        if ($awaiters === null) {
            return $this->handles->outcome($subject);
        }
        $this->core->caller();
        $task->pending = [$op, $awaiters, $awaiters->join($task)];
        return $this->park($task, Wait::COROUTINE, $op->seconds);
    }

    /** Starts a sleep, or a wait on a stream. */
    private function beginWait(TaskCoroutine $task, Op $op, ?float $timeout): mixed
    {
        $this->core->caller();
        if ($op->kind === Op::SLEEP) {
            $task->pending = $op;
            if ($timeout !== null && $timeout > 0.0) {
                return $this->park($task, Wait::SLEEP, $timeout);
            }
            $this->core->ready($task);
            return Status::Parked;
        }
        if ($this->io->isTimeToYield()) {
            $task->pending = [
                $op,
                null,
                0,
                $timeout === null ? 0 : (int) hrtime(true) + (int) (min($timeout, 3e9) * 1e9),
            ];
            $this->core->ready($task);
            return Status::Parked;
        }
        $slot = $this->core->newSlot();
        $watch = $this->io->watch($task, $op->subject, $op->kind === Op::WRITABLE ? Io::WRITABLE : Io::READABLE, $slot);
        if ($watch < 0) {
            return $op->kind === Op::ACCEPT
                ? throw new \ValueError('Argument $server must be a listening socket')
                : $op->subject;
        }
        $this->io->noteWait();
        $this->park($task, Wait::STREAM, $timeout);
        $task->pending = [$op, $watch, $slot, $task->deadline];
        return Status::Parked;
    }

    private function park(TaskCoroutine $task, int $wait, ?float $timeout): Status
    {
        if ($timeout !== null) {
            $this->core->setTimer($task, $timeout);
        }
        $task->since = $this->core->now;
        $task->wait = $wait;
        return Status::Parked;
    }

    /** Withdraws the wait that $task woke from. Returns as perform() does. */
    public function finishWait(TaskCoroutine $task): mixed
    {
        /** @var Op|array{Op, WaitQueue|int|null, int, 3?: int}|null $pending */
        $pending = $task->pending;
        $outcome = $task->value;
        $task->pending = null;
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
            return $this->beginWait($task, $op, self::secondsUntil($pending[3] ?? 0)); // After a yield, or the back-off of an accept.
        }
        if ($source instanceof WaitQueue) {
            $source->leave($ticket);
        } else {
            $this->io->unwatch($task, $source, $ticket);
        }
        if ($outcome instanceof Wake) {
            $wait = $source instanceof WaitQueue ? Wait::COROUTINE : Wait::STREAM;
            throw $outcome === Wake::Cancelled
                ? Wake::cancellation()
                : Interruptions::timeout($task, Wait::DESCRIPTIONS[$wait]);
        }
        return match (true) {
            $op->subject instanceof Fiber, $op->subject instanceof Task => $this->handles->outcome($op->subject),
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
            throw Interruptions::timeout($task, Wait::DESCRIPTIONS[Wait::STREAM]);
        }
        if ($connection === Listener::Empty) {
            return $this->beginWait($task, $op, $left);
        }
        $this->core->caller();
        $task->pending = [$op, null, 0, $deadline];
        return $this->park($task, Wait::SLEEP, min($left ?? INF, self::ACCEPT_BACKOFF));
    }

    private static function secondsUntil(int $deadline): ?float
    {
        return $deadline === 0 ? null : max(0, $deadline - (int) hrtime(true)) / 1e9;
    }
}
