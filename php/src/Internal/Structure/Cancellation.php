<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Wake;

/**
 * Carries a cancellation or a deadline down the tree of runs, as far as a shield.
 *
 * @internal
 */
#[LoopCode]
final class Cancellation
{
    /** @var array<array-key, \Closure(Member): void> each cancels the running coroutine if that has passed a limit of the extension's */
    public array $limitChecks = [];

    public function __construct(
        private readonly Core $core,
    ) {}

    public function cancel(Member $member): void
    {
        $member->cancellation |= Coroutine::CANCELLED;
        $this->deliver($member);
    }

    public function cancelGroup(Group $group): void
    {
        $group->cancelled = true;
        /** @var Member $member */
        foreach ($group->members as $member) {
            $this->cancel($member);
        }
    }

    public function unshield(Member $member): void
    {
        $member->cancellation -= Coroutine::SHIELD;
        $this->deliver($member);
    }

    /** The timeout of the run() that $owner is inside of has run out. */
    public function expire(Member $owner): void
    {
        $owner->deadline = 0;
        if ($owner->nested !== null && $owner->nested->members !== []) {
            $owner->nested->progress = $owner->nested->cancelled ? '' : Interruptions::progress($owner->nested);
            $owner->nested->timedOut = true;
            $this->cancelGroup($owner->nested);
        }
    }

    /** Returns true if $running must stop. It also fires the deadlines that have passed since the last round. */
    public function isDue(Member $running): bool
    {
        foreach ($this->limitChecks as $check) {
            $check($running);
        }
        $now = (int) \hrtime(true);
        $owner = $running;
        while (($owner = $owner->owner()) !== null) {
            if ($owner->deadline > 0 && $now >= (int) $owner->deadline) {
                $this->expire($owner);
            }
        }
        return $running->mustStop();
    }

    private function deliver(Member $member): void
    {
        if ($member->mustStop()) {
            if ($member->nested === null) {
                $this->core->wake($member, Wake::Cancelled);
            } else {
                $this->cancelGroup($member->nested);
            }
        }
    }
}
