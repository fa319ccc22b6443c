<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;
use phasync;
use phasync\ext\LoopCode;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Request;

use function phasync\ext\requests_overdue;
use function phasync\ext\resolve_http_path;
use function phasync\ext\script_changed;

/**
 * What a worker does for its pages between their turns: it stops those whose time is up, and has itself replaced when
 * its code has changed.
 *
 * @internal
 */
#[LoopCode]
final class Upkeep
{
    private const INTERVAL = 0.25;

    /** @var array<string, string> where each document root led when it was opened */
    public static array $roots = [];

    private static ?self $present = null;
    private static bool $isWanted = false;

    /** @param Closure(string): void $retire */
    public function __construct(
        private readonly Closure $retire,
        private readonly ErrorLog $log,
    ) {}

    public static function request(): void
    {
        self::$isWanted = true;
        if (self::$present !== null) {
            phasync::raiseFlag(self::$present);
        }
    }

    public static function retire(string $why): void
    {
        if (self::$present !== null) {
            (self::$present->retire)($why);
        }
    }

    /** For a child process, which is no worker. */
    public static function ofChild(): self
    {
        return new self(static fn(): null => null, self::$present->log ?? new ErrorLog(null, false));
    }

    public static function log(string $message, ?Request $request): void
    {
        (self::$present->log ?? new ErrorLog(null, false))->write($message, [], $request);
    }

    /** Costs a worker that has no pages nothing. */
    public function run(): never
    {
        self::$present = $this;
        while (!self::$isWanted) {
            phasync::awaitFlag($this);
        }
        while (true) {
            phasync::sleep(self::INTERVAL);
            /** @var Page $page */
            foreach (requests_overdue() as $page) {
                $page->cancel();
            }
            $changed = script_changed() ?? self::movedRoot();
            if ($changed !== null) {
                ($this->retire)("{$changed} has changed");
            }
        }
    }

    private static function movedRoot(): ?string
    {
        foreach (self::$roots as $root => $real) {
            if ((resolve_http_path($root, '/')[0] ?? $real) !== $real) {
                return $root;
            }
        }
        return null;
    }
}
