<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Closure;
use phasync\ext\LoopCode;

/**
 * A value for a WeakMap that has the loop call a closure once the key is freed.
 *
 * @internal
 * @template T
 */
#[LoopCode]
final class OnFree
{
    /**
     * @param T $value
     * @param Closure(): mixed $action
     */
    public function __construct(
        public readonly mixed $value,
        private readonly Deferred $deferred,
        private readonly Closure $action,
    ) {}

    public function __destruct()
    {
        $this->deferred->actions[] = $this->action;
    }
}
