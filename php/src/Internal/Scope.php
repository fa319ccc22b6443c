<?php

declare(strict_types=1);

namespace phasync\Internal;

/**
 * Coroutines that share variables. While one is preempted, the others are held here.
 *
 * @internal
 */
final class Scope
{
    /** @var ?list<Coroutine> null unless one is preempted */
    public ?array $held = null;
}
