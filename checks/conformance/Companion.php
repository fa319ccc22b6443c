<?php

declare(strict_types=1);

namespace phasync\conformance;

use phasync;

/** The coroutine that runs beside a test. */
final class Companion
{
    #[phasync\Shared]
    public static int $turns = 0;

    /** Its buffer and its handler would show, if they reached the test. */
    public static function run(): never
    {
        ob_start(static fn(): string => '');
        set_error_handler(static fn(): bool => true);
        for (;; self::$turns++) {
            phasync::sleep(0.002);
        }
    }
}
