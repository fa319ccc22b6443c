<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use phasync\Internal\Structure\Member;

/**
 * A coroutine that runs callback after callback, until one waits.
 *
 * It is in its run() only during a wait of the loop's own. One in a Suspension is not: as in Revolt, it is the callback
 * that is to resume it which keeps the program going, and the cycle collector ends one that nothing can resume.
 *
 * @internal
 */
final class Runner extends Member
{
    /** @var bool it is spare or in a Suspension, so only the Pump resumes it */
    public $isDetached = false;

    public bool $isMember = false;

    /** @var ?Callback the one that it is in */
    public $callback = null;

    /** @var ?\Revolt\EventLoop\Suspension */
    public $suspension = null;

    /** Which error handlers it started with. */
    public int $marks = 0;

    /** @param int $runners the id of those that it is one of */
    public function __construct(
        public readonly int $runners,
    ) {}
}
