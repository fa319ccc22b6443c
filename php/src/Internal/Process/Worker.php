<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use Fiber;
use phasync\Internal\Loop;
use phasync\ProcessException;
use phasync\TimeoutException;
use Throwable;

/**
 * One worker process, as the supervisor sees it.
 *
 * @internal
 */
final class Worker
{
    /** At the deadline a worker cancels what is left. This long after it, the worker is killed. */
    private const CLEAN_UP_SECONDS = 1.0;

    public bool $ready = false;

    /** It has been told to stop, by the supervisor or by anybody else. */
    public bool $leaving = false;

    public bool $ended = false;

    /** What it died of. */
    public ?Throwable $error = null;

    /** The fault is in $main, or came before its first wait: it is not that of one request. */
    public bool $mainFailed = false;

    public readonly Child $child;
    private readonly Fiber $follower;
    private readonly int $started;
    private bool $draining = false;
    private bool $killed = false;

    /** @param Closure(self): void $changed */
    public function __construct(
        private readonly Loop $loop,
        public readonly int $index,
        Closure $main,
        private readonly float $drain,
        private readonly Closure $changed,
    ) {
        $this->child = Child::start(
            $loop,
            static fn(ChildSide $side, Loop $own) => (new WorkerSide($own, $side, $drain))->run($main, $index),
            (new \ReflectionFunction($main))->getClosureUsedVariables(),
        );
        $this->started = (int) hrtime(true);
        $this->follower = $this->loop->coroutines->go($this->loop->shield(...), [$this->follow(...)]);
    }

    public function age(): float
    {
        return ((int) hrtime(true) - $this->started) / 1e9;
    }

    public function isServing(): bool
    {
        return !$this->leaving && !$this->ended;
    }

    /** Has it drain. Does not wait. */
    public function stop(): void
    {
        if ($this->isServing()) {
            $this->leaving = true;
            $this->loop->coroutines->go($this->loop->shield(...), [$this->enforceDeadline(...)]);
        }
    }

    public function log(string $event): void
    {
        error_log("phasync: worker {$this->index} (process {$this->child->id}) {$event}");
    }

    private function enforceDeadline(): void
    {
        try {
            // One that is just starting could miss a signal, or die of it.
            if ($this->ready && !$this->draining) {
                $this->child->signal(SIGTERM);
            }
            $this->child->hangUp();
            $this->loop->handles->await($this->follower, $this->drain + self::CLEAN_UP_SECONDS);
        } catch (TimeoutException) {
            $this->killed = true;
            $this->log("did not drain in {$this->drain} s, and is killed");
            $this->child->kill();
        }
    }

    private function follow(): void
    {
        try {
            do {
                [$report, $payload] = $this->child->receive() ?? [null, ''];
            } while ($this->noteProgress($report));
            $this->child->end();
            $this->noteEnd($report, $payload);
        } catch (Throwable $error) {
            $this->child->end();
            $this->error = $error;
            $this->mainFailed = true;
        }
        $this->ended = true;
        ($this->changed)($this);
    }

    /** @return bool false if $report is its last */
    private function noteProgress(?Report $report): bool
    {
        if ($report === Report::Ready) {
            $this->ready = true;
        } elseif ($report === Report::MainFailed) {
            $this->mainFailed = true;
        } elseif ($report === Report::Draining) {
            $this->draining = true;
            $this->stop();
        } else {
            return false;
        }
        ($this->changed)($this);
        return true;
    }

    private function noteEnd(?Report $report, string $payload): void
    {
        $this->mainFailed = $this->mainFailed || !$this->ready;
        if ($report === Report::Threw) {
            $this->error = Marshal::error($payload);
            $this->log('threw ' . Marshal::describe($this->error) . "\n" . $this->error->getTraceAsString());
        } elseif ($report !== Report::Returned && !$this->killed) {
            $fate = $report === null ? (string) $this->child->fate : $payload;
            $this->error = new ProcessException("Worker {$this->index} {$fate}");
            $this->log($fate);
        }
    }
}
