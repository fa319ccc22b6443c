<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;

/**
 * A value for a WeakMap that has the loop call a closure once the key is freed. The call is
 * deferred because a destructor may run in the middle of the loop's own bookkeeping.
 *
 * @internal
 * @template T of object
 */
final class OnFree
{
    /**
     * @param T $value
     * @param Closure(): mixed $action
     */
    public function __construct(
        public readonly object $value,
        private readonly Closure $action,
    ) {}

    public function __destruct()
    {
        Scheduler::$instance->deferred[] = $this->action;
    }
}
