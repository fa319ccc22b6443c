<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;
use phasync;
use phasync\ext\LoopCode;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Opcache;
use phasync\Http\Request;
use phasync\Internal\Loop;

use function phasync\ext\realms_trim;
use function phasync\ext\requests_overdue;

/**
 * What a worker does for its pages between their turns: it stops those whose time is up, frees what a crowd of them has
 * left, and has itself replaced if one has harmed it.
 *
 * @internal
 */
#[LoopCode]
final class Monitor
{
    /** Seconds, as is the next. */
    private const INTERVAL = 0.25;
    private const MIN_AGE = 30;

    private static ?self $present = null;
    private static bool $isWanted = false;

    /** Why it is to be replaced, if it is. */
    private ?string $harm = null;
    private readonly int $started;

    /**
     * @param Closure(string): void $retire
     * @param Closure(): bool $isIdle
     */
    public function __construct(
        private readonly Closure $retire,
        private readonly Closure $isIdle,
        private readonly ErrorLog $log,
    ) {
        $this->started = time();
    }

    public static function request(): void
    {
        self::$isWanted = true;
        if (self::$present !== null) {
            phasync::raiseFlag(self::$present);
        }
    }

    /** The worker is replaced when it is idle, or old enough: a run of failures must not start a worker for each. */
    public static function retire(string $why): void
    {
        if (self::$present !== null) {
            self::$present->harm ??= $why;
        }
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
        Loop::$current->cancellation->limitChecks[self::class] = static fn() => self::stop(requests_overdue(
            onlyRunning: true,
        ));
        while (true) {
            phasync::sleep(self::INTERVAL);
            Opcache::check();
            realms_trim();
            self::stop(requests_overdue(onlyRunning: false));
            if ($this->harm !== null && (($this->isIdle)() || time() >= ($this->started + self::MIN_AGE))) {
                ($this->retire)($this->harm);
            }
        }
    }

    /** @param list<object> $pages */
    private static function stop(array $pages): void
    {
        /** @var Page $page */
        foreach ($pages as $page) {
            $page->cancel();
        }
    }
}
