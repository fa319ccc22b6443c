<?php

declare(strict_types=1);

namespace phasync;

/** Thrown by await() of a promise that was rejected with something that is no exception. */
final class RejectedException extends \RuntimeException
{
    /** @internal */
    public function __construct(
        public readonly mixed $reason,
    ) {
        $text = \is_string($reason) ? $reason : get_debug_type($reason);
        parent::__construct("The promise was rejected with: {$text}");
    }
}
