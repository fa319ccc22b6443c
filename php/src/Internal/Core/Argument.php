<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use phasync\ext\LoopCode;

/**
 * Checks of the arguments that PHP's types cannot express.
 *
 * @internal
 */
#[LoopCode]
final class Argument
{
    /** Returns null for no timeout, which PHP_FLOAT_MAX and INF stand for too. */
    public static function timeout(?float $seconds): ?float
    {
        return $seconds === null || $seconds >= PHP_FLOAT_MAX ? null : self::seconds($seconds, 'timeout');
    }

    public static function seconds(float $seconds, string $name): float
    {
        if ($seconds >= 0.0) {
            return $seconds;
        }
        throw new \ValueError("Argument \${$name} must be a number of seconds that is 0 or more");
    }

    /** @return resource */
    public static function stream(mixed $stream, string $name = 'stream'): mixed
    {
        if (\is_resource($stream) && \in_array(get_resource_type($stream), ['stream', 'persistent stream'], true)) {
            return $stream;
        }
        throw new \TypeError("Argument \${$name} must be an open stream, " . get_debug_type($stream) . ' given');
    }
}
