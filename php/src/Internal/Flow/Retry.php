<?php

declare(strict_types=1);

namespace phasync\Internal\Flow;

use Closure;
use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Loop;
use Throwable;

/**
 * phasync::retry().
 *
 * @internal
 */
#[LoopCode]
final class Retry
{
    /** The pause stops doubling at this many seconds. */
    private const MAX_DELAY = 30.0;

    public static function call(Closure $fn, int $attempts, float $delay, ?Closure $when): mixed
    {
        if ($attempts < 1) {
            throw new \ValueError('Argument $attempts must be at least 1');
        }
        $delay = Argument::seconds($delay, 'delay');
        if (Loop::$current->roots->active === null) {
            return Loop::$current->run(self::call(...), [$fn, $attempts, $delay, $when]);
        }
        while (true) {
            try {
                return $fn();
            } catch (Throwable $error) {
                if (--$attempts === 0 || $error instanceof CancelledException || $when !== null && !$when($error)) {
                    throw $error;
                }
            }
            // Not mt_rand(): the program may have seeded it, and forked workers would pause in step.
            Loop::$current->sleep(($delay * random_int(500, 1500)) / 1000);
            $delay = max($delay, min(2 * $delay, self::MAX_DELAY));
        }
    }
}
