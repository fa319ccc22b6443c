<?php

declare(strict_types=1);

namespace phasync\Internal;

/**
 * Checks of the arguments that PHP's types cannot express.
 *
 * @internal
 */
final class Argument
{
    public static function seconds(float $seconds, string $name = 'timeout'): float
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
