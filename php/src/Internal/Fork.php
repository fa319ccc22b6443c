<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use phasync\ProcessException;

/**
 * phasync::fork().
 *
 * @internal
 */
final class Fork
{
    /** @param array<array-key, mixed> $args */
    public static function call(Closure $fn, array $args): mixed
    {
        Child::requireSupport('phasync::fork()');
        return Runs::run(self::await(...), [$fn, $args], PHP_FLOAT_MAX);
    }

    /** @param array<array-key, mixed> $args */
    private static function await(Closure $fn, array $args): mixed
    {
        $child = Child::start(static function () use ($fn, $args): mixed {
            self::resetSignals();
            return Runs::run($fn, $args, PHP_FLOAT_MAX);
        }, [...array_values($args), ...array_values((new \ReflectionFunction($fn))->getClosureUsedVariables())]);
        try {
            [$report, $payload] = $child->receive() ?? [null, ''];
        } finally {
            $child->end();
        }
        return match ($report) {
            Report::Returned => Parcel::result($payload),
            Report::Threw => throw Parcel::error($payload),
            default => throw new ProcessException(
                'The child process ' . ($report === null ? (string) $child->fate : $payload),
            ),
        };
    }

    /** As exec does: the handlers are the parent's code. */
    private static function resetSignals(): void
    {
        foreach (range(1, 31) as $signal) {
            /** @var callable|int $handler */
            $handler = pcntl_signal_get_handler($signal);
            if (!\is_int($handler)) {
                pcntl_signal($signal, SIG_DFL);
            }
        }
    }
}
