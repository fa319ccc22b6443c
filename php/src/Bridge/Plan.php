<?php

declare(strict_types=1);

namespace phasync\Bridge;

/**
 * How to boot one application. The worker makes it, and hands the realm only its strings.
 *
 * @internal
 */
final class Plan
{
    /**
     * @param class-string<Framework> $class
     * @param list<string> $files those that the front controller includes
     * @param int $points at how many points the boot can be frozen; 0 is the latest
     * @param ?string $unfit what a query must not contain, since the boot would look at that
     */
    public function __construct(
        public readonly string $name,
        public readonly string $class,
        public readonly array $files,
        public readonly int $points,
        public readonly ?string $unfit = null,
    ) {}
}
