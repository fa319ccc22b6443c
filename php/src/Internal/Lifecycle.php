<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use Fiber;
use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Task;
use Throwable;
use WeakMap;

/**
 * Starts coroutines, ends them, and gets each result or failure to where it belongs.
 *
 * @internal
 */
#[LoopCode]
final class Lifecycle
{
    /** @var array<int, Coroutine> by the id of the Fiber, from its first suspension until it ends */
    public $fibers = [];

    /** @var WeakMap<Fiber, OnFree<Failure>> */
    private WeakMap $failures;

    public function __construct(
        private readonly Scheduler $scheduler,
    ) {
        $this->failures = new WeakMap();
        $this->fibers = Sparse::emptyArray();
    }

    /** @param array<array-key, mixed> $args */
    public function go(Closure $fn, array $args): Fiber
    {
        $scheduler = $this->scheduler;
        $starter = $scheduler->current ?? Runs::refuseStart('go');
        $fiber = new Fiber($fn);
        $id = \spl_object_id($fiber);
        $child = new Coroutine();
        $child->fiber = $fiber;
        $group = $starter->group;
        if ($starter->cancellation || $group->cancelled || !$scheduler->room) {
            $this->adopt($starter, $child, $id);
        } else {
            $child->group = $group;
            $group->members[$id] = $child;
            --$scheduler->room;
        }

        $scheduler->current = $child;
        try {
            $handback = $fiber->start(...$args);
        } catch (Throwable $error) {
            $this->failedToRun($child, $fiber, $error, $starter);
            return $fiber;
        }
        if ($handback === null && $fiber->isTerminated()) {
            // It never waited, and its starter is still a member. So nearly all of fiberEnded() is moot.
            if ($child->timer || $child->awaiters !== null) {
                $this->fiberEnded($child, null);
            } else {
                unset($group->members[$id]);
                ++$scheduler->room;
            }
        } else {
            $this->fibers[$id] = $child;
            if ($handback !== Handback::Parked) {
                $this->carry($starter, $handback);
            }
        }
        $scheduler->current = $starter;
        return $fiber;
    }

    /** Makes $body the first coroutine of the outermost run(). It starts from the ready queue. */
    public function queueBody(Group $root, Closure $body): void
    {
        $fiber = new Fiber(static function () use ($body): mixed {
            Fiber::suspend();
            return $body();
        });
        $fiber->start();
        $coroutine = new Coroutine();
        $coroutine->fiber = $fiber;
        $coroutine->group = $root;
        $this->fibers[spl_object_id($fiber)] = $coroutine;
        $this->adopt($coroutine, $coroutine, spl_object_id($fiber));
        $this->scheduler->enqueue($coroutine);
    }

    /** Puts $child in the run() of $starter. */
    public function adopt(Coroutine $starter, Coroutine $child, int $id): void
    {
        $child->group = $group = $starter->group;
        $group->members[$id] = $child;
        if (--$this->scheduler->room < 0) {
            $this->scheduler->growRing();
        }
        if ($group->cancelled) {
            $child->cancellation = Coroutine::CANCELLED;
        }
        if ($starter->cancellation >= Coroutine::SHIELD) {
            $this->scheduler->shields->inherit($starter, $child);
        }
    }

    /**
     * Sees a new coroutine to its first real suspension. If it is preempted before that, a starter
     * of the same scope must not go on: it is preempted in its place, and resumes it afterwards.
     */
    public function carry(Coroutine $starter, mixed $handback): void
    {
        $scheduler = $this->scheduler;
        /** @var Coroutine $child */
        $child = $scheduler->current;
        while ($handback === Handback::Preempted && $child->group->scope === $starter->group->scope) {
            $scheduler->current = $starter;
            if ($scheduler->inCoroutine() && (!\extension_loaded('phasync') || \phasync\ext\may_preempt())) {
                Fiber::suspend(Handback::Preempted);
            }
            $scheduler->current = $child;
            try {
                $handback = $child->fiber?->resume();
            } catch (Throwable $error) {
                $this->crashed($error);
                return;
            }
            $child = $scheduler->current;
        }
        $scheduler->settle($handback);
    }

    /** The Fiber of the current coroutine threw $error. */
    public function crashed(Throwable $error): void
    {
        /** @var Coroutine $coroutine */
        $coroutine = $this->scheduler->current;
        $this->scheduler->current = null;
        if (!$coroutine instanceof TaskCoroutine) {
            $this->fiberEnded($coroutine, $error);
        } elseif ($coroutine->generator !== null) {
            $this->scheduler->tasks->end($coroutine, null, $error);
        } else {
            $coroutine->group->fail($error); // From the destructor of something the task left.
        }
    }

    public function fiberEnded(Coroutine $coroutine, ?Throwable $error): void
    {
        /** @var Fiber $fiber */
        $fiber = $coroutine->fiber;
        $id = \spl_object_id($fiber);
        $coroutine->fiber = null;
        unset($this->fibers[$id]);
        if ($error !== null) {
            $failure = $this->failureOf($coroutine, $error);
            $this->failures[$fiber] = new OnFree($failure, $failure->escalate(...));
        }
        $this->retire($coroutine, $id);
    }

    public function failureOf(Coroutine $coroutine, Throwable $error): Failure
    {
        $selected = false;
        foreach ($coroutine->awaiters->waiters ?? [] as $waiter) {
            if ($waiter->wait === Wait::COROUTINE) {
                return new Failure($error, null); // Nothing can keep it from this awaiter now.
            }
            $selected = $selected || $waiter->wait === Wait::SELECT;
        }
        $group = $coroutine->group;
        $failure = new Failure($error, self::isCancellation($coroutine, $error) ? null : $group, $selected);
        if ($group->closing && !$selected) {
            $failure->escalate();
        }
        return $failure;
    }

    public static function isCancellation(Coroutine $coroutine, Throwable $error): bool
    {
        $cancelled = ($coroutine->cancellation & Coroutine::CANCELLED) !== 0;
        return (
            $error instanceof CancelledException
            && ($cancelled || $error->getCode() === CancelledException::FLAG_FREED)
        );
    }

    /** Takes an ended coroutine out of the loop, and wakes those who wait for that. */
    public function retire(Coroutine $coroutine, int $id): void
    {
        $scheduler = $this->scheduler;
        $group = $coroutine->group;
        unset($group->members[$id]);
        ++$scheduler->room;
        if ($coroutine->timer !== 0) {
            $scheduler->timers->remove($coroutine);
        }
        $coroutine->awaiters?->wakeAll();
        if ($group->closing && !$group->members) {
            $scheduler->wake($group->owner);
        }
    }

    /** The record of a coroutine or task; null if it has ended. */
    public function find(Fiber|Task $handle): ?Coroutine
    {
        if ($handle instanceof Task) {
            return $handle->coroutine->generator === null ? null : $handle->coroutine;
        }
        $coroutine = $this->fibers[spl_object_id($handle)] ?? null;
        if ($coroutine !== null || $handle->isTerminated()) {
            return $coroutine;
        }
        // One that has yet to suspend is known only to its run(), which is most often the running one's.
        $scheduler = $this->scheduler;
        $coroutine = $scheduler->current?->group->members[spl_object_id($handle)] ?? null;
        foreach ($coroutine !== null || $scheduler->root === null ? [] : Dump::walk($scheduler->root) as $member) {
            if ($member->fiber === $handle) {
                return $member;
            }
        }
        return $coroutine ?? throw new \LogicException(
            'This Fiber is not a coroutine of the loop: start it with phasync::go()',
        );
    }

    /** The queue in which to wait for the end of $handle; null if it has ended. */
    public function awaitersOf(Fiber|Task $handle): ?WaitQueue
    {
        $target = $this->find($handle);
        if ($target === null) {
            return null;
        }
        for ($inside = $this->scheduler->current; isset($inside->group); $inside = $inside->group->owner) {
            if ($inside === $target) {
                throw new \LogicException('A coroutine cannot await itself: await it from another one, or return');
            }
        }
        return $target->awaiters ??= new WaitQueue();
    }

    public function await(Fiber|Task $handle, float $timeout): mixed
    {
        $this->awaitersOf($handle)?->wait(Wait::COROUTINE, $timeout);
        return $this->outcome($handle);
    }

    /** The result or exception of $handle, which has ended. */
    public function outcome(Fiber|Task $handle): mixed
    {
        $failure = $handle instanceof Task ? $handle->coroutine->failure : ($this->failures[$handle] ?? null)?->value;
        if ($failure !== null) {
            throw $failure->claim();
        }
        return $handle instanceof Task ? $handle->coroutine->value : $handle->getReturn();
    }

    /** Cancelling one by name gets past the shield that it was started under, or that clean-up could not stop it. */
    public function cancel(?Coroutine $target): void
    {
        if ($target !== null) {
            $this->scheduler->shields->uncover($target);
            $target->cancel();
        }
    }

    /** Fiber::start() threw: either the coroutine did, or PHP refused to start it. */
    private function failedToRun(Coroutine $child, Fiber $fiber, Throwable $error, Coroutine $starter): void
    {
        $this->scheduler->current = $starter;
        $this->fiberEnded($child, $fiber->isStarted() ? $error : null);
        if (!$fiber->isStarted()) {
            Runs::endIfAbandoned();
            throw $error;
        }
    }
}
