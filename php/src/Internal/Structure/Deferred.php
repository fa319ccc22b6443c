<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Closure;
use phasync\ext\LoopCode;

/**
 * Work for the next round, from destructors and signal handlers, which may run in the middle of the loop's bookkeeping.
 *
 * @internal
 */
#[LoopCode]
final class Deferred
{
    /** @var array<array-key, Closure(): mixed> */
    public array $actions = [];

    public function run(): void
    {
        foreach ($this->actions as $key => $action) {
            unset($this->actions[$key]); // One by one, so that an exception loses none of the rest.
            $action();
        }
        $this->actions = [...$this->actions]; // Numbers them from 0 again.
    }
}
