<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

/** @internal */
final class Forks
{
    /** Returns a number that changes in the child at each fork. With the extension, that takes no system call. */
    public static function mark(): int
    {
        return \extension_loaded('phasync') ? \phasync\ext\fork_depth() : (int) \getmypid();
    }
}
