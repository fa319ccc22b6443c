<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\TimeoutException;

/**
 * What a wait gets in place of a value.
 *
 * @internal
 */
#[LoopCode]
enum Wake
{
    case TimedOut;
    case Cancelled;
    case Closed;

    /** Throws, if this is no way for $wait to end. */
    public function raise(int $wait): void
    {
        if ($this === self::Cancelled) {
            throw self::cancellation();
        }
        if ($this === self::TimedOut && $wait !== Wait::SLEEP) {
            throw self::timeout($wait);
        }
    }

    public static function cancellation(): CancelledException
    {
        return new CancelledException('The coroutine was cancelled');
    }

    public static function timeout(int $wait): TimeoutException
    {
        return new TimeoutException('Timed out waiting for ' . Wait::DESCRIPTIONS[$wait]);
    }
}
