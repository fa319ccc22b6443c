<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;

/**
 * The CPU time of scopes. Timing a turn costs several times as much as the switch, so it is done only:
 *
 * - for a while after somebody has looked;
 * - while a coroutine is preempted; and
 * - once the program has named a scope, for as long as it switches so seldom that this costs about 1% of a core.
 *
 * @internal
 */
#[LoopCode]
final class Meter
{
    public const UNNAMED = '(unnamed)';

    /** A turn of more nanoseconds may have blocked, so the kernel is asked how much of it was CPU time. */
    private const LONG_TURN = 200_000;

    /** The nanoseconds that must pass for each turn which is timed unasked, and how many of them can be saved up. */
    private const PRICE = 100_000;
    private const MAX_CREDIT = 2_000_000_000;

    private const MAX_NAMES = 512;

    /** @var bool */
    public $isOn = false;

    /** @var int when a round is next to look at the gauges, in nanoseconds. Always, while this is on */
    public $due = 0;

    /** @var array<array-key, int> nanoseconds by name, of the scopes that have ended too */
    public array $totals = [];

    public int $preemptions = 0;

    private ?Scope $scope = null;
    private int $since = 0;

    /** The CPU time of the process up to which scopes have been charged. */
    private int $cpuMark = 0;

    private int $watchedUntil = 0;
    private bool $hasNames = false;
    private int $credit = self::MAX_CREDIT;

    public function __construct(
        private readonly Core $core,
    ) {}

    /** Of the process, in nanoseconds. */
    public static function cpuTime(): int
    {
        /** @var array<string, int> $usage */
        $usage = getrusage();
        $seconds = $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'];
        return (($seconds * 1_000_000) + $usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) * 1000;
    }

    /** While it is on, call this whenever another scope gets the CPU. Null is the loop. */
    public function enter(?Scope $scope): void
    {
        $now = (int) \hrtime(true);
        $used = $now - $this->since;
        if ($used > self::LONG_TURN) {
            $cpu = self::cpuTime();
            $used = max(0, min($used, $cpu - $this->cpuMark));
            $this->cpuMark = $cpu;
        } else {
            $this->cpuMark += $used;
        }
        if ($this->scope !== null) {
            $this->charge($this->scope, $used);
        }
        $this->scope = $this->isOn ? $scope : null;
        $this->since = $now;
    }

    public function watch(float $seconds): void
    {
        $this->watchedUntil = max($this->watchedUntil, (int) hrtime(true) + (int) ($seconds * 1e9));
        $this->turnOn();
    }

    public function noteName(): void
    {
        $this->hasNames = true;
        $this->credit -= 2 * self::PRICE;
        if (!$this->isOn && $this->credit > 0) {
            $this->turnOn();
        }
    }

    public function notePreemption(Scope $scope): void
    {
        ++$this->preemptions;
        if (!$this->isOn && \extension_loaded('phasync')) {
            $slice = min(\phasync\ext\preempt_interval() * 1e9, (int) hrtime(true) - $this->core->now);
            $this->charge($scope, (int) $slice);
        }
    }

    /**
     * Between two rounds: $turns were taken in the last $elapsed nanoseconds.
     *
     * @mago-expect lint:no-boolean-flag-parameter
     */
    public function review(int $elapsed, int $turns, bool $hasPreempted): void
    {
        $credit = $this->credit + $elapsed - ($turns * self::PRICE);
        $this->credit = max(-self::MAX_CREDIT >> 4, min(self::MAX_CREDIT, $credit));
        $this->isOn = $hasPreempted || $this->core->now < $this->watchedUntil || $this->hasNames && $this->credit > 0;
        $this->scope = null;
        if ($this->isOn) {
            [$this->cpuMark, $this->since] = [self::cpuTime(), (int) hrtime(true)];
        }
    }

    private function turnOn(): void
    {
        if (!$this->isOn) {
            [$this->isOn, $this->due] = [true, 0];
            [$this->cpuMark, $this->since] = [self::cpuTime(), (int) hrtime(true)];
            $this->core->endRound(); // The Core would run the rest of it untimed.
        }
        /** @var ?Member $running */
        $running = $this->core->current;
        $this->enter($running?->group->scope);
    }

    private function charge(Scope $scope, int $nanoseconds): void
    {
        $scope->cpu += $nanoseconds;
        $name = (string) ($scope->name ?? self::UNNAMED);
        if (!isset($this->totals[$name]) && \count($this->totals) >= self::MAX_NAMES) {
            arsort($this->totals);
            $this->totals = \array_slice($this->totals, 0, self::MAX_NAMES >> 1, preserve_keys: true);
        }
        $this->totals[$name] = ($this->totals[$name] ?? 0) + $nanoseconds;
    }
}
