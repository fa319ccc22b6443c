<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use Fiber;
use phasync\ext\LoopCode;
use phasync\ext\Poller;
use phasync\TimeoutException;
use Throwable;

use function phasync\ext\manage;
use function phasync\ext\preempt_function_interval;
use function phasync\ext\preempt_interval;
use function phasync\ext\set_preempt_function;

/**
 * run() and scope(): the outermost one drives the loop, a nested one runs on its caller's Fiber.
 *
 * @internal
 */
#[LoopCode]
final class Runs
{
    /** @var list<object> never to run again, and kept so that PHP does not unwind their Fibers */
    private static array $leftBehind = [];

    /** @param array<array-key, mixed> $args */
    public static function run(Closure $fn, array $args, float $timeout): mixed
    {
        $scheduler = Scheduler::$instance;
        if ($scheduler->inCoroutine()) {
            $scheduler->io->noticeFork();
            return self::nested($fn, $args, $timeout, null);
        }
        self::endIfAbandoned();
        if ($scheduler->root !== null) {
            if (self::isDriving()) {
                self::refuseWait();
            }
            self::replaceLoop(); // exit() or a fatal error cut the last run() short.
        }
        return self::outermost($fn, $args, $timeout);
    }

    public static function scope(Closure $fn): mixed
    {
        if (Scheduler::$instance->inCoroutine()) {
            return self::nested($fn, [], PHP_FLOAT_MAX, new Scope());
        }
        return self::run($fn, [], PHP_FLOAT_MAX);
    }

    /** Starts afresh. No coroutine of the present loop runs again. */
    public static function replaceLoop(): void
    {
        self::$leftBehind[] = $old = Scheduler::$instance;
        // A channel or a flag may outlive the loop, and must not wake its coroutines on the new one.
        foreach ($old->root === null ? [] : Dump::walk($old->root) as $coroutine) {
            $coroutine->wait = Wait::NONE;
        }
        $old->signals->releaseUnused();
        Scheduler::$instance = new Scheduler();
    }

    /** Takes a parked coroutine, and the records that share its Fiber, out of the loop without running it. */
    public static function leaveBehind(Coroutine $coroutine): void
    {
        $scheduler = Scheduler::$instance;
        self::$leftBehind[] = $coroutine;
        $coroutine->wait = Wait::NONE;
        $coroutine->deadline = 0;
        $coroutine->awaiters = null;
        $id = array_search($coroutine, $coroutine->group->members, strict: true);
        if ($id === false) {
            return;
        }
        $scheduler->lifecycle->retire($coroutine, $id);
        $owner = $coroutine->group->owner;
        if ($owner->fiber !== null && $owner->fiber === $coroutine->fiber) {
            self::leaveBehind($owner);
        }
    }

    public static function refuseStart(string $function): never
    {
        self::endIfAbandoned();
        throw new \LogicException(
            "phasync::{$function}() needs a coroutine to start from: call it inside phasync::run()",
        );
    }

    /** If PHP is unwinding a coroutine that its loop has left, ends it quietly. */
    public static function endIfAbandoned(): void
    {
        $fiber = Fiber::getCurrent();
        if ($fiber !== null && !self::isDriving() && self::isAbandoned($fiber)) {
            exit(''); // A string keeps the exit code.
        }
    }

    public static function refuseWait(): never
    {
        self::endIfAbandoned();
        $fiber = Fiber::getCurrent();
        throw new \LogicException(match (true) {
            Scheduler::$instance->root === null => 'Cannot wait outside a coroutine: call this inside phasync::run()',
            $fiber === null
                => 'Cannot wait in a destructor or handler that runs between coroutines: wait in a coroutine',
            default => 'Cannot wait in a Fiber that the loop did not start: use phasync::go(), '
                . 'or call phasync::getLoop()->tick() until the result is there',
        });
    }

    /** @param array<array-key, mixed> $args */
    private static function outermost(Closure $fn, array $args, float $timeout): mixed
    {
        $scheduler = Scheduler::$instance;
        $scheduler->io->noticeFork();
        $poller = $scheduler->io->poller();
        $owner = new Coroutine();
        $owner->nested = $root = new Group(new Scope(), $owner);
        $drive = static function () use ($scheduler, $root, $fn, $args): void {
            $scheduler->lifecycle->queueBody($root, static fn(): mixed => self::runBody($fn, $args));
            $scheduler->driver->drive($root);
        };

        $scheduler->root = $root;
        if ($timeout < PHP_FLOAT_MAX) {
            $scheduler->timers->set($owner, $timeout);
        }
        try {
            $poller instanceof Poller ? self::withExtension($drive, $poller) : $drive();
        } finally {
            $scheduler->root = null;
            $scheduler->current = null;
            $scheduler->signals->releaseUnused();
            $scheduler->tasks->dropRunners();
            if ($owner->timer !== 0) {
                $scheduler->timers->remove($owner);
            }
            $owner->nested = null;
        }
        return self::conclude($root);
    }

    private static function withExtension(Closure $drive, Poller $poller): void
    {
        $scheduler = Scheduler::$instance;
        $interval = preempt_interval();
        $previousInterval = preempt_function_interval();
        $previous = $interval > 0.0 ? set_preempt_function($scheduler->preempt(...), $interval) : null;
        try {
            manage($drive, $poller, $scheduler->io->sleepForHook(...), TimeoutException::class);
        } finally {
            if ($interval > 0.0) {
                set_preempt_function($previous, $previousInterval);
            }
        }
    }

    /** @param array<array-key, mixed> $args */
    private static function nested(Closure $fn, array $args, float $timeout, ?Scope $scope): mixed
    {
        $scheduler = Scheduler::$instance;
        /** @var Coroutine $owner */
        $owner = $scheduler->current;
        $group = new Group($scope ?? $owner->group->scope, $owner);
        $group->cancelled = $owner->mustStop();
        $body = new Coroutine();
        $body->fiber = $owner->fiber;
        $body->group = $group;
        $body->cancellation = (int) $group->cancelled;
        $group->members[0] = $body;
        if (--$scheduler->room < 0) {
            $scheduler->growRing();
        }
        $owner->nested = $group;
        if ($timeout < PHP_FLOAT_MAX) {
            $scheduler->timers->set($owner, $timeout);
        }

        // No `finally` here: if PHP unwinds this Fiber at exit, the loop is gone and nothing may wait.
        $scheduler->current = $body;
        self::runBody($fn, $args);
        $scheduler->lifecycle->retire($body, 0);
        $body->fiber = null;
        $scheduler->current = $owner;
        try {
            if ($group->members !== []) {
                $scheduler->block($owner, Wait::GROUP, PHP_FLOAT_MAX);
                // Cancellation cut this wait short, as it does any other.
                $group->bodyCancelledBy ??= $owner->mustStop() ? Wake::cancellation() : null;
            } elseif ($owner->group->scope->held !== null) {
                $scheduler->requeue($owner); // Its own scope has a preempted coroutine.
            }
        } finally {
            $owner->nested = null;
            $owner->deadline = 0;
        }
        return self::conclude($group);
    }

    /** @param array<array-key, mixed> $args */
    private static function runBody(Closure $fn, array $args): mixed
    {
        /** @var Coroutine $body */
        $body = Scheduler::$instance->current;
        $group = $body->group;
        try {
            $group->result = $fn(...$args);
        } catch (Throwable $error) {
            if (Lifecycle::isCancellation($body, $error)) {
                $group->bodyCancelledBy = $error;
            } else {
                $group->fail($error);
            }
        }
        $group->close();
        return $group->result;
    }

    private static function conclude(Group $group): mixed
    {
        $group->escalateUndecided();
        $error = $group->error() ?? $group->bodyCancelledBy;
        return $error === null ? $group->result : throw $error;
    }

    /** Whether an outermost run() is on the stack. exit() leaves it without a word to the loop. */
    private static function isDriving(): bool
    {
        /** @var list<array{function: string, class?: string}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
        foreach ($frames as $frame) {
            if ($frame['function'] === 'outermost' && ($frame['class'] ?? null) === self::class) {
                return true;
            }
        }
        return false;
    }

    private static function isAbandoned(Fiber $fiber): bool
    {
        foreach ([Scheduler::$instance, ...self::$leftBehind] as $left) {
            if ($left instanceof Scheduler && isset($left->lifecycle->fibers[spl_object_id($fiber)])) {
                return true;
            }
            // The runner of a task has no entry there.
            $root = $left instanceof Scheduler ? $left->root : null;
            foreach ($root === null ? [$left] : Dump::walk($root) as $coroutine) {
                if ($coroutine instanceof Coroutine && $coroutine->fiber === $fiber) {
                    return true;
                }
            }
        }
        return false;
    }
}
