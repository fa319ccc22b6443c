<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use Fiber;
use phasync\ext\LoopCode;

/**
 * phasync::go(). With the extension, this name is an alias of NativeSpawner.
 *
 * @internal
 */
#[LoopCode]
abstract class Spawner
{
    /**
     * Runs $fn at once, up to its first suspension, then returns to the caller.
     *
     * @template T
     * @param Closure(mixed...): T $fn
     * @param array<array-key, mixed> $args
     * @return Fiber<mixed, mixed, T, mixed>
     */
    public static function go(Closure $fn, array $args = []): Fiber
    {
        return Loop::$current->coroutines->go($fn, $args);
    }
}
