<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\Internal\Core\Coroutine;

/**
 * Coroutines that share variables. While one is preempted, the others that become ready are held here.
 *
 * @internal
 */
final class Scope
{
    /** The one that is preempted. */
    public ?Coroutine $holder = null;

    /** @var list<Coroutine> */
    public array $held = [];
}
