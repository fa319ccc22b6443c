<?php

declare(strict_types=1);

namespace phasync;

/** Waits on streams for an event loop. phasync\ext\Poller has the same methods. */
interface PollerInterface
{
    /** Waits up to $maxTime seconds, then unparks each waiter whose stream is ready. */
    public function poll(float $maxTime): void;

    /** Parks the caller until $stream has data, is at its end, has failed or is closed. */
    public function readable(mixed $stream, float $timeout = PHP_FLOAT_MAX): void;

    /** Parks the caller until $stream takes data, has failed or is closed. */
    public function writable(mixed $stream, float $timeout = PHP_FLOAT_MAX): void;
}
