<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;

/**
 * Stands in for the `finally` that exit() skips: exit() does free the variables of each frame on its way up.
 *
 * @internal
 */
final class OnExit
{
    /** @param Closure(): mixed $action */
    public function __construct(
        private readonly Closure $action,
    ) {}

    public function __destruct()
    {
        ($this->action)();
    }
}
