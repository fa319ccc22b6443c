<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Stack;
use phasync\Internal\Core\Wait;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Scope;
use phasync\Internal\Structure\Trigger;
use phasync\Internal\Task\TaskCoroutine;
use WeakMap;

/**
 * The scopes and coroutines as arrays. Each gets its id when it is first looked at, and no id is used twice.
 *
 * @internal
 * @psalm-import-type Frame from Stack
 * @psalm-type Entry = array{id: int, kind: string, state: string, waits_for: ?string, seconds: ?float, cancelled: bool, stack: list<Frame>}
 * @psalm-type Node = array{id: int, name: ?string, cpu_seconds: float, coroutines: list<Entry>, scopes: list<mixed>}
 */
#[LoopCode]
final class Tree
{
    /** @var WeakMap<Member, true> those that belong to no run() while they wait, and so keep none going */
    public WeakMap $detached;

    /** @var WeakMap<object, int> */
    private WeakMap $ids;

    private int $lastId = 0;

    public function __construct(
        private readonly Core $core,
    ) {
        $this->ids = new WeakMap();
        $this->detached = new WeakMap();
    }

    /** @return Node */
    public function of(Group $root): array
    {
        $node = $this->node($root->scope);
        $this->fill($node, $root);
        foreach ($this->detached as $member => $_) {
            if ($member->wait === Wait::SUSPENSION && $member->group === $root) {
                $node['coroutines'][] = $this->entry($member);
            }
        }
        return $node;
    }

    /** Returns null for a coroutine that is inside a run(), since the body of that run() is listed in its place. */
    public function state(Member $member): ?string
    {
        return match (true) {
            $member instanceof Trigger => null,
            $member->wait !== Wait::NONE => 'waiting',
            $member->nested !== null => null,
            $member === $this->core->current => 'running',
            $member->group->scope->holder === $member => 'preempted',
            $member->fiber?->isSuspended() === false => 'starting',
            default => 'ready',
        };
    }

    /** @return Entry */
    public function entry(Member $member): array
    {
        $state = $this->state($member) ?? 'waiting';
        $hasAge = $state === 'waiting' || $state === 'preempted';
        // A coroutine keeps its id as it goes in and out of run()s.
        $outermost = $member;
        while ($outermost->fiber !== null && ($owner = $outermost->owner())?->fiber === $outermost->fiber) {
            /** @var Member $outermost */
            $outermost = $owner;
        }
        // The record of a coroutine that has never waited is used again.
        $key = $outermost instanceof TaskCoroutine ? $outermost : $member->fiber ?? $member;
        return [
            'id' => $this->ids[$key] ??= ++$this->lastId,
            'kind' => $outermost instanceof TaskCoroutine ? 'task' : 'coroutine',
            'state' => $state,
            'waits_for' => $state === 'waiting' ? Wait::DESCRIPTIONS[$member->wait] : null,
            'seconds' => $hasAge ? ((int) hrtime(true) - $member->since) / 1e9 : null,
            'cancelled' => ($member->cancellation & Coroutine::CANCELLED) !== 0,
            'stack' => $member->stack(),
        ];
    }

    /** @return Node */
    private function node(Scope $scope): array
    {
        return [
            'id' => $this->ids[$scope] ??= ++$this->lastId,
            'name' => $scope->name === null ? null : (string) $scope->name,
            'cpu_seconds' => $scope->cpu / 1e9,
            'coroutines' => [],
            'scopes' => [],
        ];
    }

    /** @param Node $node */
    private function fill(array &$node, Group $group): void
    {
        /** @var Member $member */
        foreach ($group->members as $member) {
            if ($this->state($member) !== null) {
                $node['coroutines'][] = $this->entry($member);
            }
            $nested = $member->nested;
            if ($nested !== null && $nested->scope === $group->scope) {
                $this->fill($node, $nested);
            } elseif ($nested !== null) {
                $inner = $this->node($nested->scope);
                $this->fill($inner, $nested);
                $node['scopes'][] = $inner;
            }
        }
    }
}
