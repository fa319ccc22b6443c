<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use phasync\DeadlockException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wake;
use phasync\Internal\Structure\Deferred;
use phasync\Internal\Structure\Failures;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;

/**
 * Gets one outermost run() going again when every coroutine waits, by the mildest means that is left.
 *
 * @internal
 */
#[LoopCode]
final class Deadlock
{
    private bool $reported = false;

    public function __construct(
        private readonly Core $core,
        private readonly Deferred $deferred,
        private readonly Failures $failures,
        private readonly Tree $tree,
        private readonly Group $root,
    ) {}

    public function break(): void
    {
        gc_collect_cycles(); // A flag or a handle may be held only by a cycle.
        if ($this->deferred->actions !== [] || $this->core->countReady() > 0) {
            return;
        }
        $all = iterator_to_array(Member::under($this->root), preserve_keys: false);
        foreach ($all as $member) {
            if ($this->failures->escalateAll($member->group)) {
                return;
            }
        }
        if (!$this->reported) {
            $this->reported = true;
            $text =
                "Deadlock: every coroutine waits, and nothing can wake one.\n" . Dump::of($this->tree->of($this->root));
            $this->failures->fail($this->root, new DeadlockException($text));
            return;
        }
        // What still waits is shielded, and would wait for ever.
        foreach ($all as $member) {
            if ($member->nested === null) {
                $member->cancellation |= Member::CANCELLED;
                $this->core->wake($member, Wake::Cancelled);
            }
        }
    }
}
