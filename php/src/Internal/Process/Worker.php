<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use Fiber;
use phasync\Internal\Loop;
use phasync\Internal\Topics\Registry;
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

    /** The worker has been told to stop, by the supervisor or by anybody else. */
    public bool $leaving = false;

    /** The worker has asked to be replaced, and is finishing its work. */
    public bool $retired = false;

    public bool $ended = false;

    /** The error that the worker died of. */
    public ?Throwable $error = null;

    /** The fault is in $main, or came before its first wait: it is not that of one request. */
    public bool $mainFailed = false;

    public readonly Child $child;
    private readonly Fiber $follower;
    private readonly int $started;
    private bool $draining = false;
    private bool $killed = false;
    private bool $isStuck = false;
    private int $missedBeats = 0;

    /** @var list<string> where it was when it died */
    private array $trace = [];

    /** @var resource our end of the socket pair that carries the topics */
    private readonly mixed $topics;

    /** @param Closure(self): void $changed */
    public function __construct(
        private readonly Loop $loop,
        public readonly int $index,
        Closure $main,
        private readonly Supervision $supervision,
        private readonly Closure $changed,
    ) {
        [$ours, $theirs] = Child::socketPair();
        $this->topics = ChildSide::$private[(int) $ours] = $ours;
        try {
            $this->child = Child::start(
                $loop,
                static fn(ChildSide $side, Loop $own) => (new WorkerSide($own, $side, $supervision))->run(
                    $main,
                    $index,
                    $theirs,
                ),
                (new \ReflectionFunction($main))->getClosureUsedVariables(),
            );
        } finally {
            fclose($theirs);
            $this->loop->coroutines->go($this->loop->shield(...), [$this->relayTopics(...)]);
        }
        $this->started = (int) hrtime(true);
        $this->follower = $this->loop->coroutines->go($this->loop->shield(...), [$this->follow(...)]);
    }

    public function age(): float
    {
        return ((int) hrtime(true) - $this->started) / 1e9;
    }

    public function isServing(): bool
    {
        return !$this->leaving && !$this->retired && !$this->ended;
    }

    /** Has it drain. Does not wait. */
    public function stop(): void
    {
        if (!$this->leaving && !$this->ended) {
            $this->leaving = true;
            $this->loop->coroutines->go($this->loop->shield(...), [$this->enforceDeadline(...)]);
        }
    }

    /** Has it take no more work, and finish what it has in its own time. */
    public function retire(): void
    {
        $this->retired = true;
        $this->child->nudge();
    }

    /** @param list<string> $trace */
    private function log(string $event, array $trace = []): void
    {
        ($this->supervision->log)("worker {$this->index} (process {$this->child->id}) {$event}", $trace);
    }

    private function relayTopics(): void
    {
        Registry::of($this->loop)->join($this->topics);
        unset(ChildSide::$private[(int) $this->topics]);
        fclose($this->topics);
    }

    /** The watchdog. It counts missed heartbeats and not time, so a pause of the whole machine kills no worker. */
    private function watch(): void
    {
        while ($this->missedBeats++ <= (Supervision::BEATS + 1)) {
            if ($this->endsWithin($this->supervision->watchdog / Supervision::BEATS)) {
                return;
            }
        }
        $this->isStuck = true;
        $this->child->signal(SIGABRT); // It answers with its trace.
        if (!$this->endsWithin(self::CLEAN_UP_SECONDS)) {
            $this->child->kill();
        }
    }

    private function endsWithin(float $seconds): bool
    {
        try {
            $this->loop->handles->await($this->follower, $seconds);
            return true;
        } catch (TimeoutException) {
            return false;
        }
    }

    private function enforceDeadline(): void
    {
        // One that is just starting could miss a signal, or die of it.
        if ($this->ready && !$this->draining) {
            $this->child->signal(SIGTERM);
        }
        $this->child->hangUp();
        if (!$this->endsWithin($this->supervision->drain + self::CLEAN_UP_SECONDS)) {
            $this->killed = true;
            $this->log("did not drain in {$this->supervision->drain} s, and is killed");
            $this->child->kill();
        }
    }

    private function follow(): void
    {
        try {
            do {
                [$report, $payload] = $this->child->receive() ?? [null, ''];
            } while ($this->noteProgress($report, $payload));
            $this->child->end();
            $this->noteEnd($report, $payload);
        } catch (Throwable $error) {
            $this->child->end();
            $this->error = $error;
            $this->mainFailed = true;
        }
        // A program that it started may hold the other end open. What it has published is still read.
        if (\is_resource($this->topics)) {
            stream_socket_shutdown($this->topics, STREAM_SHUT_RD);
        }
        $this->ended = true;
        ($this->changed)($this);
    }

    /** @return bool false if $report is its last */
    private function noteProgress(?Report $report, string $payload): bool
    {
        if ($report === Report::Ready) {
            $this->ready = true;
            if ($this->supervision->watchdog > 0) {
                $this->loop->coroutines->go($this->watch(...));
            }
        } elseif ($report === Report::Alive) {
            $this->missedBeats = 0;
        } elseif ($report === Report::Trace) {
            $this->trace = $payload === '' ? [] : explode("\n", rtrim($payload));
        } elseif ($report === Report::News) {
            ($this->supervision->onNews)($payload);
        } elseif ($report === Report::Retiring) {
            $this->retired = true;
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
            $this->log('threw ' . Marshal::describe($this->error), explode("\n", $this->error->getTraceAsString()));
        } elseif ($report !== Report::Returned && !$this->killed) {
            $fate = $report === null ? (string) $this->child->fate : $payload;
            if ($this->isStuck) {
                $fate = "was stuck for {$this->supervision->watchdog} s, and has been aborted";
            }
            $this->error = new ProcessException("Worker {$this->index} {$fate}");
            $this->log($fate, $this->trace);
        }
    }
}
