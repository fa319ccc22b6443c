<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wait;
use phasync\Internal\Io\Io;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Scope;
use phasync\Internal\Structure\Trigger;
use Revolt\EventLoop\CallbackType;
use Revolt\EventLoop\InvalidCallbackError;

/**
 * The callbacks, and their waits on the loop's timers, poller and signals. An event only puts its callbacks on the RunQueue.
 *
 * @internal
 * @mago-expect lint:too-many-methods
 */
#[LoopCode]
final class Sources
{
    /** @var array<string, Callback> */
    public array $callbacks = [];

    public bool $hasReleased = false;

    /** @var array<int, Watch> by keyOf() */
    private array $watches = [];

    /** @var array<int, Watch> by slot: those to give to the poller again at the end of the tick */
    private $spent = [];

    /** @var array<string, Closure(): void> what takes each signal's trigger out of its queue */
    private array $leave = [];

    private readonly Core $core;
    private readonly Io $io;

    /** The group of the triggers, which belong to no run(). */
    private readonly Group $nowhere;

    public function __construct(
        private readonly Loop $loop,
        private readonly RunQueue $runQueue,
    ) {
        $this->core = Loop::$core;
        $this->io = $loop->io;
        $this->nowhere = new Group(new Scope(), new Member());
    }

    public function get(string $id): Callback
    {
        return $this->callbacks[$id] ?? throw InvalidCallbackError::invalidIdentifier($id);
    }

    public function add(Callback $callback): void
    {
        if (($key = self::keyOf($callback)) !== 0) {
            $callback->watch =
                $watch =
                    $this->watches[$key] ??= new Watch(
                        $this->onStreams(...),
                        spl_object_id($this),
                        $callback->subject,
                        $key > 0 ? Io::READABLE : Io::WRITABLE,
                        $this->core->newSlot(),
                    );
            $watch->group = $this->nowhere;
            ++$watch->users;
        } elseif ($callback->type !== CallbackType::Defer) {
            $callback->trigger = new Trigger($this->onTimerOrSignal(...), $callback->id);
            $callback->trigger->group = $this->nowhere;
        }
        $this->enable($callback);
        $this->callbacks[$callback->id] = $callback;
    }

    public function remove(Callback $callback): void
    {
        $this->disable($callback);
        unset($this->callbacks[$callback->id]);
        if ($callback->watch !== null && --$callback->watch->users === 0) {
            unset($this->watches[self::keyOf($callback)], $this->spent[$callback->watch->slot]);
        }
    }

    public function enable(Callback $callback): void
    {
        if ($callback->isEnabled) {
            return;
        }
        $watch = $callback->watch;
        if ($watch !== null) {
            $watch->callbacks[$callback->id] = $callback;
            try {
                $this->arm($watch);
            } catch (\Throwable) {
                $this->spent[$watch->slot] = $watch; // It may yet be cancelled in this tick.
            }
        } elseif ($callback->trigger !== null) {
            $this->await($callback, $callback->trigger);
        } else {
            $this->runQueue->deferred[$callback->id] = $callback;
        }
        $callback->isEnabled = true;
        if ($callback->isReferenced) {
            ++$this->runQueue->referenced;
        }
    }

    public function disable(Callback $callback): void
    {
        if (!$callback->isEnabled) {
            return;
        }
        $callback->isEnabled = false;
        $callback->isDue = false;
        $runQueue = $this->runQueue;
        if ($callback->isReferenced) {
            --$runQueue->referenced;
        }
        unset($runQueue->fired[$callback->id]);
        $watch = $callback->watch;
        if ($watch !== null) {
            unset($watch->callbacks[$callback->id]);
            if (!$watch->callbacks) {
                unset($this->spent[$watch->slot]);
                if ($watch->handle >= 0) {
                    $this->disarm($watch);
                }
            }
        } elseif ($callback->trigger !== null) {
            $this->withdraw($callback, $callback->trigger);
        } else {
            unset($runQueue->deferred[$callback->id]);
        }
    }

    /** Removes a deferred callback or a timer that is about to run. A repeating timer starts its next interval. */
    public function spend(Callback $callback): void
    {
        if ($callback->type === CallbackType::Repeat) {
            $this->disable($callback);
            $this->enable($callback);
        } else {
            $this->remove($callback);
        }
    }

    /** Leaves the streams to other waiters, until rearm(). */
    public function releaseStreams(): void
    {
        foreach ($this->watches as $watch) {
            $this->disarm($watch);
        }
        $this->spent = array_column($this->watches, null, 'slot');
        $this->hasReleased = true;
    }

    /** Takes every wait out of the loop, which would otherwise keep the callbacks of an isolate that has ended. */
    public function freeze(): void
    {
        $this->releaseStreams();
        foreach ($this->callbacks as $callback) {
            if ($callback->trigger !== null) {
                $this->withdraw($callback, $callback->trigger);
            }
        }
    }

    public function thaw(): void
    {
        foreach ($this->callbacks as $callback) {
            if ($callback->isEnabled && $callback->trigger?->wait === Wait::NONE) {
                $this->await($callback, $callback->trigger);
            }
        }
    }

    /** At the end of a tick. A stream that cannot be watched is the error of its callbacks. */
    public function rearm(): void
    {
        $spent = $this->spent;
        $this->spent = [];
        $this->hasReleased = false;
        foreach ($spent as $key => $watch) {
            // One whose callback has yet to read would be found ready again and again.
            foreach ($watch->callbacks as $id => $callback) {
                if ($callback->isBlocked || isset($this->runQueue->fired[$id])) {
                    $this->spent[$key] = $watch;
                    continue 2;
                }
            }
            try {
                $this->arm($watch);
            } catch (\Throwable $cause) {
                foreach ($watch->callbacks as $callback) {
                    $this->disable($callback);
                }
                $error = \is_resource($watch->stream)
                    ? $cause
                    : new \Error(
                        'A stream was closed while it had a callback: ensure all callbacks on closed stream resources are cancelled',
                    );
                $this->runQueue->microtasks->enqueue([static fn() => throw $error, []]);
            }
        }
    }

    private function await(Callback $callback, Trigger $trigger): void
    {
        if ($callback->type === CallbackType::Signal) {
            $waiters = $this->loop->signals->waitersOf((int) $callback->subject);
            $ticket = $waiters->join($trigger);
            $this->leave[$callback->id] = static fn() => $waiters->leave($ticket);
            $trigger->wait = Wait::SIGNAL;
        } else {
            $this->core->setTimer($trigger, (float) $callback->subject);
            $trigger->wait = Wait::SLEEP;
        }
    }

    private function withdraw(Callback $callback, Trigger $trigger): void
    {
        $trigger->wait = Wait::NONE;
        $this->core->clearTimer($trigger);
        if (isset($this->leave[$callback->id])) {
            $this->leave[$callback->id]();
            unset($this->leave[$callback->id]);
            $this->loop->signals->releaseUnused();
        }
    }

    /** While it was in the ready queue, its callback may have been disabled, and enabled again. */
    private function onTimerOrSignal(Trigger $trigger): void
    {
        $callback = $this->callbacks[$trigger->subject] ?? null;
        if ($callback !== null && $callback->isEnabled && $trigger->wait === Wait::NONE) {
            if ($callback->type === CallbackType::Signal) {
                $this->await($callback, $trigger);
            }
            $this->runQueue->fired[$callback->id] = $callback;
            $this->runQueue->announce();
        }
    }

    private function arm(Watch $watch): void
    {
        if ($watch->handle < 0 && $watch->callbacks) {
            $handle = $this->io->watch($watch, $watch->stream, $watch->mode, $watch->slot);
            if ($handle >= 0) {
                $watch->handle = $handle;
                $watch->wait = Wait::STREAM;
            } else {
                // A file, or data in PHP's buffer.
                $this->spent[$watch->slot] = $watch;
                $this->runQueue->fired += $watch->callbacks;
            }
        }
    }

    private function disarm(Watch $watch): void
    {
        if ($watch->handle >= 0) {
            $this->io->unwatch($watch, $watch->handle, $watch->slot);
            $watch->handle = -1;
            $watch->wait = Wait::NONE;
        }
    }

    /** Fires the callbacks of $watch, and of the watches right behind it in the ready queue. Any may have been disarmed, and armed again, there. */
    private function onStreams(Watch $watch): void
    {
        $core = $this->core;
        $runQueue = $this->runQueue;
        $poller = $this->io->poller();
        $id = $watch->sources;
        do {
            if ($watch->handle >= 0 && $watch->wait === Wait::NONE) {
                $poller->unwatch($watch->handle);
                $watch->handle = -1;
                $this->spent[$watch->slot] = $watch;
                foreach ($watch->callbacks as $key => $callback) {
                    $runQueue->fired[$key] = $callback;
                }
            }
            $watch = $core->next();
        } while ($watch instanceof Watch && $watch->sources === $id);
        if ($watch !== null) {
            $core->ready($watch, true);
        }
        $runQueue->announce();
    }

    /** 0 unless it is of a stream. */
    private static function keyOf(Callback $callback): int
    {
        return match ($callback->type) {
            CallbackType::Readable => (int) $callback->subject,
            CallbackType::Writable => -(int) $callback->subject,
            default => 0,
        };
    }
}
