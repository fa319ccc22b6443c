<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Structure\Member;

/**
 * Once the ready queue has turned out to hold hogs, lets what has come since go ahead of them.
 *
 * Whole scopes move, so the order within each stays. Nothing tells a hog from a light coroutine before it runs, so among
 * the newcomers the one with the most turns since it was last preempted goes first, and then the latest.
 *
 * @internal
 */
#[LoopCode]
final class PriorityBoost
{
    /** After the first in the queue has been overtaken this often, it goes first. */
    private const MAX_IN_A_ROW = 8;

    /** @var array<int, int> by id, for each that was in the queue last time: a number that changes when it runs */
    private array $seen = [];

    /** @var array{int, int} the id of the first of those, and how often it has been overtaken */
    private array $first = [0, 0];

    public function __construct(
        private readonly Core $core,
    ) {}

    /** @return int how many were moved to the front */
    public function reorder(): int
    {
        $queue = $ranks = [];
        /** @var ?Member $member */
        while (($member = $this->core->next()) !== null) {
            $id = spl_object_id($member);
            $queue[$id] = $member;
            if (($this->seen[$id] ?? null) !== ($member->since + $member->turns)) {
                $scope = spl_object_id($member->group->scope);
                $ranks[$scope] = max($ranks[$scope] ?? 0, ($member->turns << 24) + \count($queue));
            }
        }
        arsort($ranks);
        $ahead = array_fill_keys(array_keys($ranks), []);
        $behind = [];
        foreach ($queue as $id => $member) {
            $scope = spl_object_id($member->group->scope);
            if (isset($ahead[$scope])) {
                $ahead[$scope][] = $member;
            } else {
                $behind[$id] = $member;
            }
        }
        $ahead = array_merge(...$ahead);
        $order = $this->isStarving($behind) ? [...$behind, ...$ahead] : [...$ahead, ...$behind];
        $this->seen = [];
        foreach ($order as $member) {
            $this->seen[spl_object_id($member)] = $member->since + $member->turns;
            $this->core->ready($member);
        }
        return \count($ahead);
    }

    /** @param array<int, Member> $behind */
    private function isStarving(array $behind): bool
    {
        $id = (int) array_key_first($behind);
        $this->first = [$id, $this->first[0] === $id ? $this->first[1] + 1 : 0];
        return $this->first[1] >= self::MAX_IN_A_ROW;
    }
}
