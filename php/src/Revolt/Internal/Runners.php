<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Status;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;

/**
 * Switches to Runners, and keeps a few spare.
 *
 * @internal
 */
#[LoopCode]
final class Runners
{
    private const MAX_SPARE = 16;

    /** @var ?Runner the one that may take the next callback. One that the loop has woken only finishes its own */
    public $active = null;

    /** @var list<Runner> */
    private array $spare = [];

    private readonly Core $core;

    /**
     * @param Closure(Runner): bool $work runs callbacks, and says whether the Runner is as good as new
     * @param Closure(Runner): void $onUnblocked
     */
    public function __construct(
        private readonly Loop $loop,
        private readonly Closure $work,
        private readonly Closure $onUnblocked,
    ) {
        $this->core = Loop::$core;
    }

    /** Runs $runner in $group up to its next wait; or for null a spare one, which takes callbacks. */
    public function resume(?Runner $runner, Group $group): void
    {
        $core = $this->core;
        $resumer = $core->current;
        $isSpare = $runner === null;
        if ($isSpare) {
            $this->active = $runner = \array_pop($this->spare) ?? new Runner(spl_object_id($this));
        } elseif (!$runner->fiber->isSuspended()) {
            return; // The cycle collector has ended it.
        }
        $runner->group = $group;
        $runner->isDetached = false;
        try {
            $status = $runner->fiber === null
                ? $core->start($runner, $this->serve(...), [$runner])
                : $core->resume($runner);
            if (!$runner->isDetached) {
                $this->join($runner, $status);
            }
        } finally {
            $core->current = $resumer;
            if ($isSpare) {
                $this->active = null;
            }
        }
    }

    /** Takes the running Runner out of its run(), just before it parks. */
    public function detach(Runner $runner): void
    {
        $runner->isDetached = true;
        if ($runner->isMember) {
            $runner->isMember = false;
            ($this->onUnblocked)($runner);
            $this->loop->coroutines->retire($runner);
        }
    }

    /** They have the error handlers of the time when they started. */
    public function dropSpare(): void
    {
        while (($runner = array_pop($this->spare)) !== null) {
            $runner->fiber = null;
        }
    }

    /** Hands the loop a Runner that has ended, is preempted, or is in a wait that the loop will end. */
    private function join(Runner $runner, Status $status): void
    {
        if ($status !== Status::Ended) {
            $runner->isMember = true;
            if ($runner->callback !== null) {
                $runner->callback->isBlocked = true;
            }
            $runner->group->members[spl_object_id($runner)] = $runner;
            if ($runner->group->cancelled) {
                $this->loop->cancellation->cancel($runner);
            }
        }
        $this->loop->coroutines->settle($status);
    }

    private function serve(Runner $runner): void
    {
        $this->loop->tree->detached[$runner] = true;
        if (\extension_loaded('phasync')) {
            \phasync\ext\isolate_enter($runner->group->scope->isolate);
            $runner->marks = \phasync\ext\state_renew() >> 16;
        }
        while (($this->work)($runner) && \count($this->spare) < self::MAX_SPARE) {
            $this->detach($runner);
            $this->spare[] = $runner;
            $this->core->suspend(Status::Parked);
        }
    }
}
