<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Fiber;
use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Status;
use phasync\Internal\Core\Wait;
use phasync\Internal\Loop;
use Throwable;
use WeakReference;

/**
 * Suspends a callback, a coroutine, a Fiber that the program has made itself, or the main program.
 *
 * @internal
 */
#[LoopCode]
final class Suspension implements \Revolt\EventLoop\Suspension
{
    /** The Suspension's wait was cut short, and whoever was to resume it does not know. So that is ignored, and the Fiber gets a new one. */
    public bool $isAbandoned = false;

    /** @var ?WeakReference<Fiber> null for the main program */
    private readonly ?WeakReference $fiber;

    /** @var bool */
    private $isPending = false;

    /** @var Coroutine|Fiber|null */
    private $waiter = null;

    /** @var mixed */
    private $value = null;

    /** @var ?Throwable for suspend() to throw */
    private $error = null;

    /** PHP's, from the last suspend(). It explains why there is nothing to resume. */
    private ?\FiberError $refusal = null;

    public function __construct(
        private readonly Pump $pump,
    ) {
        $fiber = Fiber::getCurrent();
        $this->fiber = $fiber === null ? null : WeakReference::create($fiber);
    }

    #[\Override]
    public function resume(mixed $value = null): void
    {
        if (!$this->isPending) {
            $this->refuse('resume');
            return;
        }
        $waiter = $this->waiter;
        $this->isPending = false;
        $this->waiter = null;
        $this->value = $value;
        $pump = $this->pump;
        if ($waiter instanceof Runner && $waiter->isDetached) {
            $waiter->wait = Wait::NONE;
            $pump->runQueue->microtasks->enqueue($waiter);
        } elseif ($waiter instanceof Coroutine) {
            Loop::$core->wake($waiter);
            return;
        } elseif ($waiter instanceof Fiber) {
            $pump->runQueue->microtasks->enqueue([
                static function () use ($waiter): void {
                    if ($waiter->isSuspended()) {
                        $waiter->resume();
                    }
                },
                [],
            ]);
        } else {
            $pump->pause();
        }
        if (!$pump->isTicking) {
            $pump->wake();
        }
    }

    #[\Override]
    public function throw(Throwable $throwable): void
    {
        if (!$this->isPending) {
            $this->refuse('throw');
            return;
        }
        $this->error = $throwable;
        $this->resume();
    }

    #[\Override]
    public function suspend(): mixed
    {
        if ($this->isPending || $this->isAbandoned || $this->fiber?->get() !== Fiber::getCurrent()) {
            throw $this->whyNot();
        }
        $core = Loop::$core;
        $caller = $core->current;
        $isRunner = $caller instanceof Runner && $caller->suspension === $this && $caller->cancellation === 0;
        try {
            if ($isRunner) {
                $this->waiter = $caller;
                $this->isPending = true;
                if ($caller->isMember) {
                    $this->pump->runners->detach($caller);
                } else {
                    $caller->isDetached = true;
                }
                // Not block(): the native one holds its caller where the cycle collector cannot see.
                $caller->wait = Wait::SUSPENSION;
                $caller->since = $core->now;
                $core->suspend(Status::Parked);
            } elseif ($this->fiber === null) {
                $this->suspendMain();
            } else {
                $this->suspendFiber();
            }
        } catch (Throwable $error) {
            if ($isRunner) {
                [$caller->wait, $caller->isDetached] = [Wait::NONE, false];
            }
            $this->isPending = false;
            $this->waiter = $this->value = $this->error = null;
            if ($error instanceof \FiberError) {
                $this->refusal = $error;
            } else {
                $this->isAbandoned = true;
            }
            throw $error;
        }
        $value = $this->value;
        $this->value = null;
        if ($this->error !== null) {
            [$error, $this->error] = [$this->error, null];
            throw $error;
        }
        return $value;
    }

    private function suspendFiber(): void
    {
        $core = Loop::$core;
        $this->waiter = $core->inCoroutine() ? $core->caller() : Fiber::getCurrent();
        $this->isPending = true;
        $this->pump->wake();
        if ($this->waiter instanceof Fiber) {
            Fiber::suspend();
        } else {
            $core->block(Wait::SUSPENSION);
        }
    }

    private function suspendMain(): void
    {
        $this->isPending = true;
        $this->pump->drive();
        if ($this->isPending) {
            throw new \Error(
                'Event loop terminated without resuming the current suspension: '
                . 'no callback is left that is enabled and referenced, or stop() was called',
            );
        }
    }

    private function whyNot(): Throwable
    {
        return match (true) {
            $this->isPending => new \Error('Must call resume() or throw() before calling suspend() again'),
            !$this->isAbandoned => new \Error('Must not call suspend() from another fiber'),
            $this->fiber !== null => new CancelledException('The coroutine was cancelled'),
            default => new \Error(
                'Suspension cannot be suspended after an uncaught exception is thrown from the event loop',
            ),
        };
    }

    private function refuse(string $method): void
    {
        if (!$this->isAbandoned) {
            [$refusal, $this->refusal] = [$this->refusal, null];
            throw $refusal ?? new \Error("Must call suspend() before calling {$method}()");
        }
    }
}
