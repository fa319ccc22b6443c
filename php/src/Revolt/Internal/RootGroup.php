<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Locals;
use phasync\Internal\Structure\Scope;
use phasync\Internal\Structure\Trigger;

/**
 * The run() that callbacks belong to: the outermost, and never that of the request which happened to make one.
 * For a driver of an isolate it is the outermost in that isolate. Outside any run(), the driver has one of its own.
 *
 * @internal
 */
#[LoopCode]
final class RootGroup
{
    public readonly int $isolate;

    /** The driver's own run(), which lasts from one wait of the main program to the next. */
    private ?Group $own = null;

    private ?Group $inIsolate = null;

    /** $onEnter and $onLeave are called when its isolate begins and ceases to run. */
    public function __construct(
        private readonly Loop $loop,
        private readonly Closure $onEnter,
        private readonly Closure $onLeave,
    ) {
        $this->isolate = \extension_loaded('phasync') ? \phasync\ext\isolate_current() : 0;
    }

    /** Returns the run() that callbacks belong to, or null while none may run. */
    public function find(): ?Group
    {
        $root = $this->loop->roots->active;
        if ($root === null || $root === $this->own) {
            return $root;
        }
        if ($root->scope->isolate !== $this->isolate) {
            return $this->inIsolate ?? $this->enterIsolate();
        }
        return $root->owner instanceof Trigger ? null : $root; // That is another driver's own.
    }

    public function isOwn(?Group $group): bool
    {
        return $group !== null && $group === $this->own;
    }

    /** Runs the loop until it is paused or has no coroutine. Throws the failure of one. */
    public function drive(Closure $start): void
    {
        if ($this->own === null) {
            $this->own = new Group(new Scope(), new Trigger(static fn(): null => null));
            $this->own->scope->isolate = $this->isolate;
        }
        $own = $this->own;
        $own->isPaused = false;
        $this->loop->resume($own, $start);
        if ($own->cancelled || $own->members === [] && $own->undecided !== []) {
            $this->own = null;
            $this->loop->failures->conclude($own);
        }
    }

    private function enterIsolate(): ?Group
    {
        for ($member = $this->loop->running(); $member?->owner() !== null; $member = $member->owner()) {
            if ($member->group->scope->isolate === $this->isolate) {
                $this->inIsolate = $member->group;
            }
        }
        if ($this->inIsolate !== null) {
            $locals = $this->inIsolate->scope->locals ??= new Locals(Loop::$core);
            $onEnd = $this->leaveIsolate(...);
            $locals->get($this, static fn(): object => new class($onEnd) {
                public function __construct(
                    private readonly Closure $onEnd,
                ) {}

                public function __destruct()
                {
                    ($this->onEnd)();
                }
            });
            ($this->onEnter)();
        }
        return $this->inIsolate;
    }

    private function leaveIsolate(): void
    {
        $this->inIsolate = null;
        ($this->onLeave)();
    }
}
