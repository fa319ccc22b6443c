<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use phasync\Internal\Core\Coroutine;

/**
 * A coroutine's entry in the PacedQueue. It is skipped if a cancellation has ended the wait.
 *
 * @internal
 */
final class Waiter
{
    /** @var ?Coroutine while it waits */
    public $coroutine = null;

    /** @var bool the PacedQueue has woken it, and it has yet to run */
    public $isWoken = false;
}
