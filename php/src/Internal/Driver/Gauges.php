<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Structure\Meter;
use phasync\Internal\Structure\Preempted;

/**
 * Where the loop's time goes, in nanoseconds. A round reads no clock for this: it is sampled every other millisecond.
 *
 * @internal
 */
#[LoopCode]
final class Gauges
{
    private const PERIOD = 2_000_000;
    private const CPU_PERIOD = 100_000_000;
    private const SECOND = 1_000_000_000;

    /** @var int in the poller, with nothing to run */
    public $idle = 0;

    public int $busy = 0;

    /** Busy, and yet not on the CPU. */
    public int $blocked = 0;

    public int $maxLag = 0;

    /** The turns that were not taken in a round of the Core's. */
    public int $singleTurns = 0;

    /** @var array<int, int> the longest lag by the second of the clock, for the last two that had any */
    private array $lags = [];

    private int $sampledAt = 0;
    private int $idleThen = 0;
    private int $reviewedAt = 0;
    private int $turnsThen = 0;
    private int $busyThen = 0;
    private int $cpuThen = 0;

    public function __construct(
        private readonly Core $core,
        private readonly Meter $meter,
        private readonly Preempted $preempted,
    ) {}

    /** The time since the last run() is not the loop's. */
    public function start(): void
    {
        [$this->sampledAt, $this->idleThen] = [(int) hrtime(true), $this->idle];
        [$this->busyThen, $this->cpuThen] = [$this->busy, Meter::cpuTime()];
    }

    /** At the start of a round. Returns when to call it again. */
    public function sample(int $now): int
    {
        if ($this->meter->isOn) {
            $this->meter->enter(null);
        }
        if (($now - $this->reviewedAt) >= self::PERIOD) {
            $this->account($now);
            if (($this->busy - $this->busyThen) >= self::CPU_PERIOD) {
                $this->compareWithCpu();
            }
            $turns = $this->turns();
            $this->meter->review($now - $this->reviewedAt, $turns - $this->turnsThen, $this->preempted->count > 0);
            [$this->reviewedAt, $this->turnsThen] = [$now, $turns];
        }
        return $this->meter->isOn ? 0 : $this->reviewedAt + self::PERIOD;
    }

    /** Brings the figures up to this moment, in the middle of a round. */
    public function update(): void
    {
        $this->account((int) hrtime(true));
        $this->compareWithCpu();
    }

    public function turns(): int
    {
        return $this->core->countTurns() + $this->singleTurns;
    }

    /** The longest of this second and the one before. */
    public function lag(): int
    {
        $second = intdiv((int) hrtime(true), self::SECOND);
        return max($this->lags[$second] ?? 0, $this->lags[$second - 1] ?? 0);
    }

    private function account(int $now): void
    {
        $busy = max(0, $now - $this->sampledAt - ($this->idle - $this->idleThen));
        [$this->sampledAt, $this->idleThen] = [$now, $this->idle];
        $this->busy += $busy;
        // Up to a period of it was earlier rounds.
        $lag = $busy - self::PERIOD;
        if ($lag > 0) {
            $second = intdiv($now, self::SECOND);
            $this->lags = [
                $second => max($lag, $this->lags[$second] ?? 0),
                $second - 1 => $this->lags[$second - 1] ?? 0,
            ];
            $this->maxLag = max($this->maxLag, $lag);
        }
    }

    private function compareWithCpu(): void
    {
        $cpu = Meter::cpuTime();
        $this->blocked += max(0, $this->busy - $this->busyThen - max(0, $cpu - $this->cpuThen));
        [$this->busyThen, $this->cpuThen] = [$this->busy, $cpu];
    }
}
