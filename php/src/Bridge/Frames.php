<?php

declare(strict_types=1);

namespace phasync\Bridge;

/**
 * @internal
 * @psalm-type Frame = array{file?: string, line?: int, class?: class-string, object?: object, ...}
 */
final class Frames
{
    /** @return list<Frame> the caller's first; 0 gives all */
    public static function last(int $count): array
    {
        $options = \DEBUG_BACKTRACE_PROVIDE_OBJECT | \DEBUG_BACKTRACE_IGNORE_ARGS;
        /** @var list<Frame> */
        return \array_slice(debug_backtrace($options, $count === 0 ? 0 : $count + 1), 1);
    }
}
