<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Wait;
use Throwable;

/**
 * Gets each failure to where it belongs: to an awaiter, or else to its run().
 *
 * @internal
 */
#[LoopCode]
final class Failures
{
    public function __construct(
        private readonly Cancellation $cancellation,
    ) {}

    public static function isCancellation(Coroutine $coroutine, Throwable $error): bool
    {
        $cancelled = ($coroutine->cancellation & Coroutine::CANCELLED) !== 0;
        return (
            $error instanceof CancelledException
            && ($cancelled || $error->getCode() === CancelledException::FLAG_FREED)
        );
    }

    /** $member has ended with $error. */
    public function record(Member $member, Throwable $error): Failure
    {
        $group = $member->group;
        $failure = new Failure($error, \WeakReference::create($group));
        $selected = false;
        foreach ($member->awaiters->waiters ?? [] as $waiter) {
            if ($waiter->wait === Wait::COROUTINE) {
                return $failure; // Nothing can keep it from this awaiter now.
            }
            $selected = $selected || $waiter->wait === Wait::SELECT;
        }
        if (!self::isCancellation($member, $error)) {
            $group->undecided[spl_object_id($failure)] = [$error, $selected];
        }
        if ($group->closing && !$selected) {
            $this->escalate($failure);
        }
        return $failure;
    }

    /** Hands the exception to an awaiter. */
    public function claim(Failure $failure): Throwable
    {
        $group = $failure->group->get();
        if ($group !== null) {
            unset($group->undecided[spl_object_id($failure)]);
        }
        return $failure->error;
    }

    /** Hands the exception to the run(), unless an awaiter has it. */
    public function escalate(Failure $failure): void
    {
        $group = $failure->group->get();
        if ($group !== null && isset($group->undecided[spl_object_id($failure)])) {
            $this->fail($group, $this->claim($failure));
        }
    }

    /** Fails $group with each failure that nobody has awaited, and says whether there was one. */
    public function escalateAll(Group $group): bool
    {
        [$undecided, $group->undecided] = [$group->undecided, []];
        foreach ($undecided as [$error]) {
            $this->fail($group, $error);
        }
        return $undecided !== [];
    }

    public function fail(Group $group, Throwable $error): void
    {
        ($group->errors ??= new Errors())->add($error);
        if (!$group->cancelled) {
            $this->cancellation->cancelGroup($group);
        }
    }

    /** The body of the run() has ended. */
    public function close(Group $group): void
    {
        $group->closing = true;
        foreach ($group->undecided as $id => [$error, $selected]) {
            if (!$selected) {
                unset($group->undecided[$id]);
                $this->fail($group, $error);
            }
        }
    }

    /** Returns the result of the run() or throws its failure, now that all its coroutines have ended. */
    public function conclude(Group $group): mixed
    {
        if ($group->undecided !== []) {
            $this->escalateAll($group);
        }
        $timeout = $group->timedOut ? Interruptions::timeoutOfRun($group) : null;
        $error = $group->errors?->chain($timeout) ?? $timeout ?? $group->bodyCancelledBy;
        return $error === null ? $group->result : throw $error;
    }
}
