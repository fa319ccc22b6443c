<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Closure;
use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Sparse;
use phasync\Internal\Core\Status;
use Throwable;
use WeakMap;

/**
 * Starts coroutines in the run() of their starter, and takes them out of it when they end.
 *
 * @internal
 */
#[LoopCode]
final class Coroutines
{
    /** @var ?Closure(Closure): Closure gives what a coroutine that is started in an isolate is to run */
    public static ?Closure $wrap = null;

    /** @var array<int, Member> by the id of the Fiber, from its first suspension until it ends */
    public $fibers = [];

    /** @var WeakMap<Fiber, OnFree<Failure>> */
    private WeakMap $failed;

    /** @mago-expect lint:excessive-parameter-list */
    public function __construct(
        private readonly Core $core,
        private readonly Roots $roots,
        private readonly Shields $shields,
        private readonly Cancellation $cancellation,
        private readonly Failures $failures,
        private readonly Preempted $preempted,
        private readonly Deferred $deferred,
        private readonly Meter $meter,
    ) {
        $this->failed = new WeakMap();
        $this->fibers = Sparse::emptyArray();
    }

    /** @param array<array-key, mixed> $args */
    public function go(Closure $fn, array $args = []): Fiber
    {
        /** @var Member $starter */
        $starter = $this->core->current ?? $this->roots->refuseStart('go');
        if (self::$wrap !== null && $starter->group->scope->isolate) {
            $fn = (self::$wrap)($fn);
        }
        $child = new Member();
        $this->adopt($starter, $child);
        try {
            $outcome = $this->core->start($child, $fn, $args);
        } catch (Throwable $error) {
            $outcome = $error;
        }
        /** @var Fiber $fiber */
        $fiber = $child->fiber;
        $this->started($child, $starter, $outcome);
        return $fiber;
    }

    /** $child has given control back for the first time, or PHP has refused to start it. */
    public function started(Member $child, Member $starter, Status|Throwable $outcome): void
    {
        $fiber = $child->fiber;
        if ($outcome instanceof Status && $fiber !== null) {
            $this->fibers[\spl_object_id($fiber)] = $child;
            if ($outcome !== Status::Parked) {
                $this->settleNew($starter, $outcome);
            }
            $this->core->current = $starter;
            if ($this->meter->isOn) {
                $this->meter->enter($starter->group->scope);
            }
        } elseif ($outcome instanceof Throwable) {
            $this->failedToRun($child, $outcome, $starter);
        }
    }

    /** Makes $body the first coroutine of the outermost run(). It starts from the ready queue. */
    public function queueBody(Group $root, Closure $body): void
    {
        $member = new Member();
        $member->group = $root;
        $this->adopt($member, $member);
        $this->core->start(
            $member,
            function () use ($body): mixed {
                $this->core->suspend(Status::Yielded);
                return $body();
            },
            [],
        );
        $this->core->current = null;
        /** @var Fiber $fiber */
        $fiber = $member->fiber;
        $this->fibers[spl_object_id($fiber)] = $member;
        $this->core->ready($member);
    }

    /** Puts $child in the run() of $starter, under the id of $key or else its own. */
    public function adopt(Member $starter, Member $child, ?object $key = null): void
    {
        $child->group = $group = $starter->group;
        $group->members[\spl_object_id($key ?? $child)] = $child;
        if ($group->cancelled) {
            $child->cancellation = Member::CANCELLED;
        }
        if ($starter->cancellation >= Member::SHIELD) {
            $this->shields->inherit($starter, $child);
        }
    }

    /**
     * Sees a new coroutine to its first real suspension. If it is preempted before that, a starter
     * of the same scope must not go on: it is preempted in its place, and resumes it afterwards.
     */
    public function settleNew(Member $starter, Status $status): void
    {
        $core = $this->core;
        $hasExtension = \extension_loaded('phasync');
        $first = $status;
        /** @var Member $child */
        $child = $core->current;
        try {
            while ($status === Status::Preempted && $child->group->scope === $starter->group->scope) {
                $core->current = $starter;
                if ($core->inCoroutine() && (!$hasExtension || \phasync\ext\may_preempt())) {
                    $core->suspend(Status::Preempted);
                }
                $this->cancellation->isDue($child);
                $status = $core->resume($child);
                /** @var Member $child */
                $child = $core->current;
            }
        } catch (Throwable $error) {
            $this->crashed($error);
            $status = Status::Parked;
        }
        $this->settle($status);
        if ($status === Status::Preempted) {
            $this->preempted->noteLender($starter);
        }
        // Or a loop that starts hogs would never give way, or be stopped.
        if ($hasExtension && ($status === Status::Preempted || $first === Status::Preempted && $starter->mustStop())) {
            \phasync\ext\end_slice();
        }
    }

    /** Deals with the current coroutine, whose Fiber has just given control back. */
    public function settle(Status $status): void
    {
        /** @var ?Member $member */
        $member = $this->core->current;
        if ($member === null || $status === Status::Parked) {
            return;
        }
        if ($status === Status::Ended) {
            $this->core->current = null; // The destructor of its result runs outside any coroutine.
            $this->ended($member, null);
        } elseif ($status === Status::Preempted) {
            $this->preempted->add($member);
        } else {
            $this->core->ready($member);
        }
    }

    /** The Fiber of the current coroutine threw $error. */
    public function crashed(Throwable $error): void
    {
        /** @var Member $member */
        $member = $this->core->current ?? throw $error;
        $this->core->current = null;
        $this->ended($member, $error);
    }

    /** Takes an ended coroutine out of the loop, and wakes those who wait for that. */
    public function retire(Member $member, ?int $id = null): void
    {
        $group = $member->group;
        unset($group->members[$id ?? \spl_object_id($member)]);
        if ($member->timer) {
            $this->core->clearTimer($member);
        }
        $member->awaiters?->wakeAll();
        if ($group->closing && !$group->members) {
            $this->core->wake($group->owner);
        }
    }

    /** Takes a parked coroutine, and those that share its Fiber, out of the loop without running it. */
    public function abandon(Member $member): void
    {
        $this->roots->abandon($member);
        $member->awaiters = null;
        $owner = $member->owner();
        $id = array_search($member, $member->group->members, strict: true);
        if ($owner !== null && $id !== false) {
            $this->retire($member, $id);
            if ($owner->fiber !== null && $owner->fiber === $member->fiber) {
                $this->abandon($owner);
            }
        }
    }

    /** The record of a coroutine; null if it has ended. */
    public function find(Fiber $fiber): ?Member
    {
        $found = $this->fibers[\spl_object_id($fiber)] ?? null;
        if ($found !== null || $fiber->isTerminated()) {
            return $found;
        }
        // One that has yet to suspend is known only to its run(). Most often it is the running one.
        /** @var ?Member $running */
        $running = $this->core->current;
        if ($running?->fiber === $fiber && $running?->owner()?->fiber !== $fiber) {
            return $running;
        }
        foreach (Member::under($this->roots->active) as $member) {
            if ($member->fiber === $fiber) {
                return $member;
            }
        }
        throw new \LogicException('This Fiber is not a coroutine of the loop: start it with phasync::go()');
    }

    /** The result or exception of $fiber, which has ended. */
    public function outcome(Fiber $fiber): mixed
    {
        $failed = $this->failed[$fiber] ?? null;
        return $failed === null ? $fiber->getReturn() : throw $this->failures->claim($failed->value);
    }

    private function ended(Member $member, ?Throwable $error): void
    {
        /** @var Fiber $fiber */
        $fiber = $member->fiber;
        $member->fiber = null;
        unset($this->fibers[\spl_object_id($fiber)]);
        if ($error !== null) {
            $failure = $this->failures->record($member, $error);
            $this->failed[$fiber] = new OnFree($failure, $this->deferred, fn() => $this->failures->escalate($failure));
        }
        $this->retire($member);
        // Not left to the return: if a destructor throws there, PHP's tracing JIT loses its place, and can crash.
        unset($fiber);
    }

    /** Either the coroutine threw, or PHP refused to start it. */
    private function failedToRun(Member $child, Throwable $error, Member $starter): void
    {
        $this->core->current = $starter;
        $fiber = $child->fiber;
        if ($fiber === null || !$fiber->isStarted()) {
            $this->retire($child);
            $this->roots->endIfAbandoned();
            throw $error;
        }
        $this->ended($child, $error);
    }
}
