<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use phasync\Internal\Core\Coroutine;

/**
 * Stands in the Line for a coroutine. One whose coroutine has left by a cancellation is passed over.
 *
 * @internal
 */
final class Ticket
{
    /** @var ?Coroutine while it waits */
    public $holder = null;

    /** @var bool the Line has woken it, and it has yet to run */
    public $isCalled = false;
}
