<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use phasync\Internal\Loop;
use phasync\ProcessException;

/**
 * phasync::fork().
 *
 * @internal
 */
final class Fork
{
    /** @param array<array-key, mixed> $args */
    public static function call(Loop $loop, Closure $fn, array $args): mixed
    {
        Child::requireSupport('phasync::fork()');
        return $loop->run(static fn(): mixed => self::await(Loop::$current, $fn, $args));
    }

    /** @param array<array-key, mixed> $args */
    private static function await(Loop $loop, Closure $fn, array $args): mixed
    {
        $child = Child::start(
            $loop,
            static function (ChildSide $_, Loop $own) use ($fn, $args): mixed {
                self::resetSignals();
                return $own->run($fn, $args);
            },
            [...array_values($args), ...array_values((new \ReflectionFunction($fn))->getClosureUsedVariables())],
        );
        try {
            [$report, $payload] = $child->receive() ?? [null, ''];
        } finally {
            $child->end();
        }
        return match ($report) {
            Report::Returned => Marshal::result($payload),
            Report::Threw => throw Marshal::error($payload),
            default => throw new ProcessException(
                'The child process ' . ($report === null ? (string) $child->fate : $payload),
            ),
        };
    }

    /** Resets the signal handlers to those of a new PHP, since they are the parent's code. */
    private static function resetSignals(): void
    {
        foreach (range(1, 31) as $signal) {
            /** @var callable|int $handler */
            $handler = pcntl_signal_get_handler($signal);
            if (!\is_int($handler)) {
                pcntl_signal($signal, $signal === SIGPIPE ? SIG_IGN : SIG_DFL);
            }
        }
    }
}
