<?php

declare(strict_types=1);

namespace phasync;

/** Thrown by the waits of a cancelled coroutine, and to the waiters of a flag that was freed. */
final class CancelledException extends \RuntimeException
{
    /** @internal */
    public const FLAG_FREED = 1;
}
