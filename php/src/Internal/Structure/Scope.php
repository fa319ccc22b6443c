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

    public ?Locals $locals = null;

    /** The extension's number for the isolate that it runs in; 0 outside any. */
    public int $isolate = 0;
}
