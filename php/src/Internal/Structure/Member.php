<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Stack;
use phasync\Internal\Core\WaitQueue;

/**
 * A coroutine with its place in the tree of runs. The body of a nested run() is one of its own, on its caller's Fiber.
 *
 * @internal
 */
class Member extends Coroutine
{
    /** @var Group null only for the owner of the outermost run() */
    public $group;

    /** @var ?Group the run() that it is inside of */
    public $nested = null;

    /** @var ?WaitQueue */
    public $awaiters = null;

    /** @return \Generator<int, Member> the coroutines of $group and of the runs nested in it */
    public static function under(?Group $group): \Generator
    {
        /** @var Member $member */
        foreach ($group->members ?? [] as $member) {
            yield $member;
            if ($member->nested !== null) {
                yield from self::under($member->nested);
            }
        }
    }

    /** @return list<array{file: string, line: int, call: string}> */
    public function stack(): array
    {
        return $this->fiber === null ? [] : Stack::ofFiber($this->fiber);
    }

    /**
     * The caller of the run() that it belongs to.
     */
    public function owner(): ?self
    {
        // Not `?->`, with which PHP 8.2's tracing JIT has been seen to warn of the null under a stream of signals.
        /** @var ?Group $group */
        $group = $this->group;
        /** @var ?self */
        return $group === null ? null : $group->owner;
    }
}
