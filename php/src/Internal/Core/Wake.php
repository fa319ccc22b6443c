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

    /** A Core's $raise, until the loop gives it one that knows more. */
    public function raise(int $wait): never
    {
        throw $this === self::Cancelled
            ? self::cancellation()
            : new TimeoutException('Timed out waiting for ' . Wait::DESCRIPTIONS[$wait]);
    }

    public static function cancellation(): CancelledException
    {
        return new CancelledException('The coroutine was cancelled');
    }
}
