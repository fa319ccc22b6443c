<?php

declare(strict_types=1);

namespace phasync;

/** Stands in the chain of previous exceptions for the failures of a run() that were too many to keep. */
final class MoreFailuresException extends \RuntimeException
{
    /** @internal */
    public function __construct(
        public readonly int $count,
    ) {
        parent::__construct("{$count} more coroutines of this run() failed");
    }
}
