<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Throwable;
use WeakReference;

/**
 * The exception that ended a coroutine. It goes to whoever awaits it, or else to its run().
 *
 * @internal
 */
final class Failure
{
    /** @param WeakReference<Group> $group weak, since the result of the run() may hold the handle that holds this */
    public function __construct(
        public readonly Throwable $error,
        public readonly WeakReference $group,
    ) {}
}
