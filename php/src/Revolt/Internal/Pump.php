<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Failures;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Scope;
use phasync\Internal\Structure\Trigger;
use Revolt\EventLoop\CallbackType;
use Revolt\EventLoop\FiberLocal;
use Revolt\EventLoop\InvalidCallbackError;
use Revolt\EventLoop\UncaughtThrowable;
use Throwable;

/**
 * Revolt's ticks, each in one turn of a Trigger: the deferred callbacks, then those that have fired, with the microtasks
 * before each. That Trigger is in the RootGroup, and so keeps it going, while a callback is enabled and referenced.
 *
 * @internal
 */
#[LoopCode]
final class Pump
{
    public readonly RunQueue $runQueue;
    public readonly Sources $sources;
    public readonly Runners $runners;
    public ?Closure $errorHandler = null;

    public bool $isTicking = false;

    /** How many are in run(), or wait for a Suspension of the main program. */
    public int $drivers = 0;

    private readonly Core $core;
    private readonly RootGroup $root;
    private readonly Trigger $trigger;
    private readonly WaitQueue $inRun;
    private readonly bool $hasState;

    /** @var list<Callback> those of this tick that have yet to run, the next one last */
    private $batch = [];

    private bool $isHolding = false;
    private bool $isStopped = false;
    private bool $hasLetEventsIn = false;

    /** The main program is to go on as soon as the running callback is over. */
    private bool $mustPause = false;

    private ?Throwable $uncaught = null;

    public function __construct(
        public readonly Loop $loop,
    ) {
        $this->core = Loop::$core;
        $this->hasState = \extension_loaded('phasync');
        $this->runQueue = new RunQueue($this->core);
        $this->runQueue->pump = $this->trigger = new Trigger($this->tick(...));
        $this->trigger->group = new Group(new Scope(), new Member());
        $this->trigger->wait = Wait::REVOLT;
        $this->sources = new Sources($loop, $this->runQueue);
        $this->runners = new Runners($loop, $this->work(...), $this->unblock(...));
        $this->inRun = new WaitQueue($this->core);
        $this->root = new RootGroup($loop, $this->sources->thaw(...), function (): void {
            $this->sources->freeze();
            $this->runners->dropSpare();
        });
    }

    /** Something has changed, so a tick is due. */
    public function wake(): void
    {
        if (!$this->isTicking) {
            $group = $this->root->find();
            $this->isStopped = $this->isStopped && $this->drivers > 0;
            $this->hold($group);
            if ($this->sources->hasReleased && $group !== null && $this->batch === []) {
                $this->sources->rearm();
            }
            $this->core->wake($this->trigger);
        }
    }

    /** A callback has ceased to count, and may have been the last. */
    public function noteLess(): void
    {
        if ($this->isHolding && $this->runQueue->referenced === 0) {
            $this->wake();
        }
    }

    public function stop(): void
    {
        $this->wake();
        $this->isStopped = true;
    }

    public function pause(): void
    {
        $this->mustPause = true;
        $this->wake();
    }

    /** Makes a coroutine wait until no callback is enabled and referenced, or stop(). */
    public function await(): void
    {
        $this->wake();
        ++$this->drivers;
        try {
            $this->inRun->wait(Wait::REVOLT, null);
        } finally {
            --$this->drivers;
        }
    }

    /** Runs the loop for the main program, until no callback is enabled and referenced, or stop() or pause(). */
    public function drive(): void
    {
        $this->isStopped = $this->mustPause = false;
        $this->runners->dropSpare();
        ++$this->drivers;
        try {
            do {
                $this->root->drive($this->wake(...));

                // A destructor, or the `finally` of a Fiber that nothing can resume, may have more to do.
            } while (!$this->mustPause && !$this->isStopped && gc_collect_cycles() > 0);
        } finally {
            --$this->drivers;
            if (!$this->mustPause || $this->uncaught !== null) {
                $this->sources->releaseStreams();
            }
            $this->mustPause = false;
            $this->hold(null);
        }
        [$uncaught, $this->uncaught] = [$this->uncaught, null];
        if ($uncaught !== null) {
            throw $uncaught;
        }
    }

    private function hold(?Group $group): void
    {
        $trigger = $this->trigger;
        if ($this->isHolding && $group !== $trigger->group) {
            $this->isHolding = false;
            $this->loop->coroutines->retire($trigger);
        }
        if ($group !== null && !$this->isHolding) {
            $this->moveTo($group);
            $this->isHolding = true;
            $group->members[spl_object_id($trigger)] = $trigger;
        }
    }

    private function moveTo(Group $group): void
    {
        if ($group !== $this->trigger->group) {
            $this->trigger->group = $group;
            $this->runners->dropSpare();
        }
    }

    private function tick(): void
    {
        $runQueue = $this->runQueue;
        $this->trigger->wait = Wait::REVOLT;
        $group = $this->root->find();
        if ($group === null || $this->isStopped && $this->drivers === 0) {
            $this->hold(null);
            return;
        }
        // A tick's deferred callbacks and the events of its poll go together, and those are behind in the ready queue.
        $this->hasLetEventsIn = !$this->hasLetEventsIn && $runQueue->deferred !== [] && $this->core->countReady() > 0;
        $this->hold($group);
        if ($this->hasLetEventsIn || $group->scope->holder !== null) {
            $this->core->wake($this->trigger);
            return;
        }
        $this->isTicking = true;
        try {
            // What an earlier tick has left, or the program has queued, may enable more.
            $isFresh = $this->batch === [] && $runQueue->microtasks->isEmpty();
            $isOver = $runQueue->referenced === 0 && \count($group->members) === 1 && $this->root->isOwn($group);
            if ($isFresh && !$isOver && !$this->isStopped && !$this->mustPause) {
                $this->batch = \array_reverse(\array_values(
                    $runQueue->deferred ? $runQueue->deferred + $runQueue->fired : $runQueue->fired,
                ));
                $runQueue->deferred = $runQueue->fired = [];
                foreach ($this->batch as $callback) {
                    $callback->isDue = true;
                }
                unset($callback);
            }
            $this->drain($group);
            if ($this->batch === []) {
                $this->sources->rearm();
            }
        } finally {
            $this->isTicking = false;
            $this->settle($group);
        }
    }

    private function drain(Group $group): void
    {
        $microtasks = $this->runQueue->microtasks;
        while (!$this->mustPause && $group->scope->holder === null && ($this->batch || !$microtasks->isEmpty())) {
            $this->runners->resume(null, $group);
        }
    }

    /** After a tick: whether another is due, and whether the RootGroup must go on. */
    private function settle(Group $group): void
    {
        $runQueue = $this->runQueue;
        $isCutShort = $this->batch !== [] || !$runQueue->microtasks->isEmpty();
        if ($isCutShort || $runQueue->deferred || $runQueue->fired) {
            $this->core->wake($this->trigger);
        }
        $isStopped = $this->isStopped && !$isCutShort;
        if ($isStopped || $group->cancelled || $runQueue->referenced === 0 && !$isCutShort) {
            $this->hold(null);
            $this->inRun->wakeAll();
        }
        if ($isStopped) {
            $this->sources->releaseStreams();
        }
        if (($this->mustPause || $isStopped) && $this->root->isOwn($group)) {
            $group->isPaused = true;
        }
    }

    /** On a Runner's Fiber. */
    private function work(Runner $runner): bool
    {
        $microtasks = $this->runQueue->microtasks;
        $runners = $this->runners;
        while ($runners->active === $runner && !$this->mustPause) {
            if (!$microtasks->isEmpty()) {
                $task = $microtasks->dequeue();
                if ($task instanceof Runner) {
                    $runners->resume($task, $runner->group);
                    $task = null;
                    if ($runner->group->scope->holder !== null) {
                        break;
                    }
                    continue;
                }
                $callback = null;
                $closure = $task[0];
            } elseif (($callback = \array_pop($this->batch)) === null) {
                break;
            } elseif (!$callback->isDue || $callback->isBlocked) {
                $callback->isOwed = $callback->isDue;
                continue;
            } else {
                $runner->callback = $callback;
                $closure = $callback->closure;
            }
            try {
                if ($callback === null) {
                    $closure(...\array_pop($task)); // The arguments are not kept here, so it can free them.
                } else {
                    if ($callback->watch !== null || $callback->type === CallbackType::Signal) {
                        $result = $closure($callback->id, $callback->subject);
                    } else {
                        $this->sources->spend($callback);
                        $result = $closure($callback->id);
                    }
                    if ($result !== null) {
                        throw InvalidCallbackError::nonNullReturn($callback->id, $closure);
                    }
                }
            } catch (Throwable $error) {
                $this->report($runner, $closure, $error);
                unset($error, $result);
            }
            FiberLocal::clear();
            if ($runner->isMember) {
                $this->unblock($runner);
            }
            $runner->callback = $task = $callback = $closure = null;
            if (
                $runner->cancellation !== 0
                || $this->hasState && (\phasync\ext\state_renew() >> 16) !== $runner->marks
            ) {
                return false;
            }
        }
        return true;
    }

    private function unblock(Runner $runner): void
    {
        $callback = $runner->callback;
        if ($callback?->isBlocked === true) {
            // A stream may have been read meanwhile. If it is still ready, the poller will say so.
            if ($callback->isOwed && $callback->isDue && $callback->trigger !== null) {
                $this->runQueue->fired[$callback->id] = $callback;
            }
            $callback->isBlocked = $callback->isOwed = false;
            $this->core->wake($this->trigger);
        }
    }

    private function report(Runner $runner, Closure $closure, Throwable $error): void
    {
        if (Failures::isCancellation($runner, $error)) {
            return;
        }
        $handler = $this->errorHandler;
        if ($handler === null) {
            $error = $error instanceof UncaughtThrowable
                ? $error
                : UncaughtThrowable::throwingCallback($closure, $error);
        } else {
            try {
                $handler($error);
                return;
            } catch (Throwable $error) {
                $error = $error instanceof UncaughtThrowable
                    ? $error
                    : UncaughtThrowable::throwingErrorHandler($handler, $error);
            }
        }
        if ($this->root->isOwn($runner->group) && $this->drivers > 0) {
            $this->uncaught ??= $error;
            $this->pause();
        } else {
            $this->loop->failures->fail($this->root->find() ?? $runner->group, $error);
        }
    }
}
