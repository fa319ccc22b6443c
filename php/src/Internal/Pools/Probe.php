<?php

declare(strict_types=1);

namespace phasync\Internal\Pools;

use Closure;
use phasync\Internal\Loop;

/**
 * A round trip that a pool makes for its own sake, to a server that may be gone or silent.
 *
 * @internal
 */
final class Probe
{
    private const SECONDS = 5.0;

    /** @param Closure(): bool $exchange */
    public static function passes(Closure $exchange): bool
    {
        // @mago-expect lint:no-error-control-operator The drivers warn of a broken pipe, which is an answer here.
        $quietly = static fn(): bool => @$exchange();
        return (Loop::$core->inCoroutine() ? Loop::$current->run($quietly, [], self::SECONDS) : $quietly()) === true;
    }
}
