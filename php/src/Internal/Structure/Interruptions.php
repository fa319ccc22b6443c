<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Stack;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\Wake;
use phasync\TimeoutException;
use WeakMap;

/**
 * What a wait throws when it is cut short.
 *
 * Each wait of a cancelled coroutine throws at once, so a loop that catches that would spin. It is slowed, and reported.
 *
 * @internal
 */
#[LoopCode]
final class Interruptions
{
    /** The number of waits that a cancelled coroutine may begin for its clean-up, before it is slowed. */
    private const TOLERATED = 100;

    /** The seconds of pause before each that follows. */
    private const PAUSE = 0.002;

    /** After so many pauses, preemption may stop it between two iterations, which is outside its `try`. */
    private const PAUSES_BEFORE_STOP = 10;

    /** Nanoseconds for which a coroutine that has been thrown its cancellation can still make queries. */
    private const GRACE = 2_000_000_000;

    /** @var WeakMap<Member, int> when each was first thrown its cancellation */
    private WeakMap $thrown;

    /** @var WeakMap<Member, int> how many waits each has begun since it was cancelled */
    private WeakMap $refused;

    /** @var array<string, true> by place */
    private array $reported = [];

    public function __construct(
        private readonly Core $core,
    ) {
        $this->refused = new WeakMap();
        $this->thrown = new WeakMap();
    }

    /** The Core's $raise. */
    public function raise(Wake $wake, int $wait): never
    {
        $member = $this->core->current;
        if ($member instanceof Member && $wake === Wake::TimedOut) {
            throw self::timeout($member, Wait::DESCRIPTIONS[$wait]);
        }
        if ($member instanceof Member && $wait === Wait::NONE) {
            $this->refused[$member] = $count = ($this->refused[$member] ?? 0) + 1;
            if ($count > self::TOLERATED) {
                $this->slowDown($member, $count - self::TOLERATED);
            }
        }
        if ($wake === Wake::Cancelled) {
            throw $this->cancellation();
        }
        $wake->raise($wait);
    }

    /** Returns the cancellation that the running coroutine is to throw. */
    public function cancellation(): CancelledException
    {
        if ($this->core->current instanceof Member) {
            $this->thrown[$this->core->current] ??= (int) hrtime(true);
        }
        return Wake::cancellation();
    }

    /** The seconds that the running coroutine has left to clean up. It has none before it knows that it is cancelled. */
    public function grace(): float
    {
        $since = $this->core->current instanceof Member ? $this->thrown[$this->core->current] ?? null : null;
        return $since === null ? 0.0 : ($since + self::GRACE - (int) hrtime(true)) / 1e9;
    }

    public static function timeout(Member $waiter, string $what, string $more = ''): TimeoutException
    {
        return new TimeoutException("Timed out waiting for {$what} " . self::where($waiter) . $more);
    }

    /** Returns the timeout that the caller of the run() is to throw. */
    public static function timeoutOfRun(Group $group): TimeoutException
    {
        $where = self::at(Stack::ofTrace(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS)), $group->scope);
        return new TimeoutException("Timed out waiting for run() to end {$where}{$group->progress}");
    }

    /** The coroutine that best says what $group is at. One that awaits another is seldom that. */
    public static function focus(Group $group, int &$others = 0): ?Member
    {
        $first = null;
        foreach (Member::under($group) as $member) {
            if ($member->nested === null && !$member instanceof Trigger) {
                $others += (int) ($first !== null);
                $isBetter =
                    $first?->wait === Wait::COROUTINE || $first?->wait !== Wait::NONE && $member->wait === Wait::NONE;
                if ($first === null || $isBetter) {
                    $first = $member;
                }
            }
        }
        return $first;
    }

    /** Says where the coroutines of $group are, for the timeout of its run(). */
    public static function progress(Group $group): string
    {
        $others = 0;
        $first = self::focus($group, $others);
        if ($first === null) {
            return '';
        }
        $state = $first->wait === Wait::NONE ? 'running' : 'waiting for ' . Wait::DESCRIPTIONS[$first->wait];
        return ". It was {$state} " . self::where($first) . ($others > 0 ? ", and had {$others} more under way" : '');
    }

    private static function where(Member $member): string
    {
        return self::at($member->stack(), $member->group->scope);
    }

    /** @param list<array{file: string, line: int, call: string}> $stack */
    private static function at(array $stack, Scope $scope): string
    {
        return 'at ' . Stack::place($stack) . ($scope->name === null ? '' : ', in scope ' . Scope::quote($scope->name));
    }

    private function slowDown(Member $member, int $pauses): void
    {
        $place = $pauses === 1 ? Stack::place($member->stack()) : null;
        if ($place !== null && !isset($this->reported[$place])) {
            $this->reported[$place] = true;
            error_log(
                'phasync: a cancelled coroutine keeps catching phasync\CancelledException '
                . self::where($member)
                . '. It is slowed down. Let that exception pass: it is a RuntimeException',
            );
        }
        $member->cancellation += Member::SHIELD;
        try {
            $this->core->block(Wait::SLEEP, self::PAUSE);
        } catch (\FiberError) {
            return; // PHP forbids a switch here.
        } finally {
            $member->cancellation -= Member::SHIELD;
        }
        if ($pauses >= self::PAUSES_BEFORE_STOP && \extension_loaded('phasync')) {
            \phasync\ext\end_slice();
        }
    }
}
