<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;

/**
 * The coroutines that were preempted, and whose turn it is. Each holds back the rest of its scope.
 *
 * Every other slice goes to the oldest, so that jobs finish under overload. The slices between go round the rest,
 * so that none starves.
 *
 * @internal
 */
#[LoopCode]
final class Preempted
{
    /** After this many slices as the oldest, one counts as the newest: it may be endless. */
    private const MAX_SLICES_AS_OLDEST = 50;

    /** @var int how many scopes are held */
    public $count = 0;

    /** A coroutine from the ready queue has used up a slice since this was last cleared. */
    public bool $foundHog = false;

    /** @var array<int, Member> by id, oldest first. The one that has its slice keeps its place */
    private array $byAge = [];

    /** @var array<int, Member> by id, the one that has waited longest first */
    private array $byTurn = [];

    private bool $oldestIsNext = true;
    private int $slicesAsOldest = 0;

    /** @var ?array{int, int} the id and turn of a starter whose slice went to the coroutine that it started */
    private ?array $lender = null;

    public function __construct(
        private readonly Core $core,
        private readonly Meter $meter,
    ) {}

    public function add(Member $member): void
    {
        $id = spl_object_id($member);
        $member->since = (int) hrtime(true);
        $member->group->scope->holder = $member;
        ++$this->count;
        $this->core->endRound();
        $isNew = !isset($this->byAge[$id]);
        $hasLent = $isNew && $this->lender === [$id, $member->turns];
        [$member->turns, $this->lender] = [0, null];
        if ($hasLent) {
            $this->core->ready($member); // It is no hog itself.
            return;
        }
        $this->meter->notePreemption($member->group->scope);
        $this->foundHog = $this->foundHog || $isNew;
        $this->byAge[$id] = $this->byTurn[$id] = $member;
    }

    /** The coroutine that $starter has just started, in another scope, was preempted. */
    public function noteLender(Member $starter): void
    {
        $this->lender = [spl_object_id($starter), $starter->turns];
    }

    /** The one that gets the next slice. Call release() before it runs, and leave() after. */
    public function next(): ?Member
    {
        $oldest = (int) array_key_first($this->byAge);
        $id = $oldest;
        if (!$this->oldestIsNext || !isset($this->byTurn[$oldest])) {
            foreach ($this->byTurn as $id => $_) {
                if ($id !== $oldest) {
                    break;
                }
            }
        }
        $member = $this->byTurn[$id] ?? null;
        if ($member === null) {
            return null;
        }
        unset($this->byTurn[$id]);
        $this->oldestIsNext = $id !== $oldest;
        if ($id === $oldest && (++$this->slicesAsOldest % self::MAX_SLICES_AS_OLDEST) === 0) {
            unset($this->byAge[$id]);
            $this->byAge[$id] = $member;
        }
        return $member;
    }

    /** Lets the scope of $holder run again, starting with $holder. */
    public function release(Member $holder): void
    {
        $holder->group->scope->holder = null;
        --$this->count;
    }

    /** $member has had its slice. Unless it was preempted again, its job is done. */
    public function leave(Member $member): void
    {
        $id = spl_object_id($member);
        if (!isset($this->byTurn[$id])) {
            if ($id === array_key_first($this->byAge)) {
                $this->slicesAsOldest = 0;
            }
            unset($this->byAge[$id]);
        }
    }

    /** Puts those that $scope held back at the front of the ready queue, unless it is still held. */
    public function requeueHeld(Scope $scope): void
    {
        if ($scope->holder === null) {
            while (($held = array_pop($scope->held)) !== null) {
                $this->core->ready($held, true);
            }
        }
    }
}
