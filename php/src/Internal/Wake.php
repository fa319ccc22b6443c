<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\CancelledException;
use phasync\TimeoutException;

/**
 * What a wait gets in place of a value.
 *
 * @internal
 */
enum Wake
{
    case TimedOut;
    case Cancelled;
    case Closed;

    public static function cancellation(): CancelledException
    {
        return new CancelledException('The coroutine was cancelled');
    }

    public static function timeout(int $wait): TimeoutException
    {
        return new TimeoutException('Timed out waiting for ' . Wait::DESCRIPTIONS[$wait]);
    }
}
