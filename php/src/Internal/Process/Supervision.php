<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;

/**
 * How a supervisor treats its workers. The defaults are those of Workers::run(); the server asks for more.
 *
 * @internal
 */
final class Supervision
{
    /** How often a worker reports in the time of the watchdog. */
    public const BEATS = 10;

    /**
     * $main gets its WorkerSide too, and says itself when it is ready. Nothing is taken for ready before that: a worker
     * that fails at the start ends the supervisor, and one that is late for a reload leaves the old ones serving.
     */
    public bool $isAnnounced = false;

    /** The seconds for which a ready worker's loop may stand still before the worker is aborted; 0 for no limit. */
    public float $watchdog = 0.0;

    /** @var Closure(string, list<string>): mixed takes a message and the lines of a trace */
    public Closure $log;

    /** @var Closure(): mixed every place has had a ready worker */
    public Closure $onServing;

    /** @var Closure(): mixed */
    public Closure $onReload;

    /** @var Closure(): mixed all workers are about to be replaced, for a reload or a renewal. It may throw ProcessException */
    public Closure $onReplacing;

    /** @var Closure(): mixed that has been given up before the first */
    public Closure $onNoneReplaced;

    /** @var Closure(): mixed is the first thing that a worker does */
    public Closure $onFork;

    /** @var Closure(string): mixed takes what a worker has passed to tell() */
    public Closure $onNews;

    /** @var Closure(): mixed no more workers will be started */
    public Closure $onStop;

    public function __construct(
        public readonly float $drain,
    ) {
        $this->log = self::toErrorLog(...);
        $this->onServing = $this->onReload = $this->onStop = static fn(): null => null;
        $this->onReplacing = $this->onNoneReplaced = $this->onFork = $this->onNews = static fn(): null => null;
    }

    /** @param list<string> $trace */
    private static function toErrorLog(string $message, array $trace): void
    {
        error_log(implode("\n", ["phasync: {$message}", ...$trace]));
    }
}
