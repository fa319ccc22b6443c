<?php

declare(strict_types=1);

namespace phasync;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;

/** A bucket of $burst tokens that fills at $perSecond. Coroutines get them first come, first served. */
#[LoopCode]
final class RateLimiter
{
    private float $tokens;
    private int $filledAt;

    /** The first in line sleeps until its tokens are there. The rest wait here. */
    private readonly WaitQueue $line;

    private bool $hasFirst = false;

    public function __construct(
        private readonly float $perSecond,
        private readonly int $burst = 1,
    ) {
        if (!($perSecond > 0.0) || is_infinite($perSecond)) {
            throw new \ValueError('Argument $perSecond must be a finite number above 0');
        }
        if ($burst < 1) {
            throw new \ValueError('Argument $burst must be at least 1');
        }
        $this->tokens = $burst;
        $this->filledAt = (int) hrtime(true);
        $this->line = new WaitQueue(Loop::$core);
    }

    /** Waits for $tokens and takes them. If it throws, it has taken none. */
    public function acquire(int $tokens = 1, ?float $timeout = null): void
    {
        $timeout = Argument::timeout($timeout);
        if ($this->tryAcquire($tokens)) {
            return;
        }
        $start = hrtime(true);
        if ($this->hasFirst) {
            $this->line->wait(Wait::RATE, $timeout);
        }
        $this->hasFirst = true;
        try {
            $this->sleepFor($tokens, $timeout === null ? INF : max(0.0, $timeout - ((hrtime(true) - $start) / 1e9)));
        } finally {
            $this->hasFirst = $this->line->wakeOne() !== null;
        }
    }

    /** Takes $tokens if they are there and nobody waits. */
    public function tryAcquire(int $tokens = 1): bool
    {
        if ($tokens < 1 || $tokens > $this->burst) {
            throw new \ValueError("Argument \$tokens must be from 1 to the burst, which is {$this->burst}");
        }
        if ($this->hasFirst || $this->fill() < $tokens) {
            return false;
        }
        $this->tokens -= $tokens;
        return true;
    }

    private function sleepFor(int $tokens, float $limit): void
    {
        $seconds = ($tokens - $this->fill()) / $this->perSecond;
        if ($seconds > 0.0) {
            Loop::$core->caller();
            Loop::$core->block($seconds > $limit ? Wait::RATE : Wait::SLEEP, min($seconds, $limit));
            $this->fill();
        }
        $this->tokens -= $tokens;
    }

    private function fill(): float
    {
        $now = (int) hrtime(true);
        $this->tokens = min(
            (float) $this->burst,
            $this->tokens + ((($now - $this->filledAt) / 1e9) * $this->perSecond),
        );
        $this->filledAt = $now;
        return $this->tokens;
    }

    private function __clone(): void {}
}
