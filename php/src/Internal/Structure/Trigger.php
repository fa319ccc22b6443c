<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Closure;

/**
 * Waits as a coroutine does, on a timer, a slot or a queue. When its turn comes, the loop calls a closure in its place.
 *
 * @internal
 */
class Trigger extends Member
{
    /** @param Closure(self): void $fire runs between coroutines, and so must not wait */
    public function __construct(
        public readonly Closure $fire,
        public mixed $subject = null,
    ) {}
}
