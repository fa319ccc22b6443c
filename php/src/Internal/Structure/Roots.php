<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Closure;
use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;

/**
 * The outermost run() of the process, and the coroutines that exit() or a fork has left behind.
 *
 * @internal
 */
#[LoopCode]
final class Roots
{
    /** The outermost run(), or null outside any. It stays set after exit(), which runs no `finally`. */
    public ?Group $active = null;

    /** @var array<int, list<object>> by the id of the Fiber: kept, so that PHP does not unwind it */
    private array $abandoned = [];

    /** @param Closure(): void $drive runs the loop until $root is empty */
    public function during(Group $root, Closure $drive): void
    {
        $this->active = $root;
        try {
            $drive();
        } finally {
            $this->active = null;
        }
    }

    /** Throws if a run() outside any coroutine cannot start. Returns true if the last one was cut short. */
    public function wasCutShort(): bool
    {
        $this->endIfAbandoned();
        if ($this->active !== null && self::isDriving()) {
            $this->refuseWait();
        }
        return $this->active !== null;
    }

    /** A channel or a flag may outlive the loop, and must not wake $member on the next one. */
    public function abandon(Member $member): void
    {
        $member->wait = Wait::NONE;
        $member->deadline = 0;
        $this->abandoned[spl_object_id($member->fiber ?? $member)][] = $member;
    }

    /** @param object $loop is kept too, for the Fibers and the poller that it holds */
    public function abandonAll(object $loop): void
    {
        $this->abandoned[spl_object_id($loop)][] = $loop;
        foreach (Member::under($this->active) as $member) {
            $this->abandon($member);
        }
        $this->active = null;
    }

    /** Returns true if the running coroutine is the only one, apart from the callers of its run(). */
    public function hasOneFiber(): bool
    {
        foreach (Member::under($this->active) as $member) {
            // One that is being started has a Fiber that has not run.
            if ($member->fiber !== Fiber::getCurrent() && $member->fiber?->isStarted() !== false) {
                return false;
            }
        }
        return true;
    }

    public function refuseStart(string $function): never
    {
        $this->endIfAbandoned();
        throw new \LogicException(
            "phasync::{$function}() needs a coroutine to start from: call it inside phasync::run()",
        );
    }

    public function refuseWait(): never
    {
        $this->endIfAbandoned();
        throw new \LogicException(match (true) {
            $this->active === null => 'Cannot wait outside a coroutine: call this inside phasync::run()',
            Fiber::getCurrent() === null
                => 'Cannot wait in a destructor or handler that runs between coroutines: wait in a coroutine',
            default => 'Cannot wait in a Fiber that the loop did not start: use phasync::go(), '
                . 'or call phasync::getLoop()->tick() until the result is there',
        });
    }

    /** If PHP is unwinding a coroutine that its loop has left, ends it quietly. */
    public function endIfAbandoned(): void
    {
        $fiber = Fiber::getCurrent();
        if ($fiber !== null && !self::isDriving() && $this->isAbandoned($fiber)) {
            exit(''); // A string keeps the exit code.
        }
    }

    private function isAbandoned(Fiber $fiber): bool
    {
        foreach (Member::under($this->active) as $member) {
            if ($member->fiber === $fiber) {
                return true;
            }
        }
        return isset($this->abandoned[spl_object_id($fiber)]);
    }

    /** Returns true if an outermost run() is on the stack. */
    private static function isDriving(): bool
    {
        /** @var list<array{function: string, class?: string}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
        foreach ($frames as $frame) {
            if ($frame['function'] === 'during' && ($frame['class'] ?? null) === self::class) {
                return true;
            }
        }
        return false;
    }
}
