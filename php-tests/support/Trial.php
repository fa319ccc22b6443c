<?php

declare(strict_types=1);

/** One run of a compare() case. */
final class Trial
{
    public static self $now;

    public bool $ended = false;
    public bool $parked = false;
    public ?Fiber $witness = null;
    public ?int $child = null;

    public function __construct(
        public readonly bool $hooked,
    ) {
        self::$now = $this;
    }
}
