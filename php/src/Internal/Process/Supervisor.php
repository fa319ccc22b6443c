<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use phasync\Internal\Core\Argument;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;
use phasync\ProcessException;
use phasync\TimeoutException;
use Throwable;

/**
 * Keeps a worker in each place, replaces them on SIGHUP, and stops them on SIGTERM or SIGINT.
 *
 * @internal
 */
final class Supervisor
{
    private const FIRST_PAUSE = 0.1;
    private const MAX_PAUSE = 5.0;

    /** A worker that has lived this many seconds shows that $main can start. */
    private const STEADY_AGE = 1.0;

    /** Of a place that has never had a steady worker. */
    private const MAX_FAILED_STARTS = 5;

    /** How long a replacement gets to come to its first wait, and how long it must last after that. */
    private const BOOT_SECONDS = 5.0;
    private const TRIAL_SECONDS = 0.2;

    /** How long one that announces itself gets to do so. */
    private const ANNOUNCE_SECONDS = 60.0;

    /** @var array<int, Worker> by index */
    private array $places = [];

    /** @var array<int, Worker> by process id, with those that drain or are on trial */
    private array $living = [];

    /** The coroutines that wait for any change of the supervisor's state. */
    private readonly WaitQueue $changes;

    private readonly Reloads $reloads;

    private int $unfinished = 0;
    private bool $stopping = false;
    private ?Throwable $failure = null;
    private ?OrphanKiller $orphanKiller = null;

    public function __construct(
        private readonly Loop $loop,
        private readonly Closure $main,
        private readonly Supervision $supervision,
    ) {
        $this->changes = new WaitQueue($loop::$core);
        $this->reloads = new Reloads(
            $supervision,
            fn(): array => $this->places,
            $this->replace(...),
            $this->until(...),
        );
    }

    public function run(int $count): void
    {
        $this->orphanKiller = OrphanKiller::startIfNeeded($this->loop);
        $listener = $this->loop->coroutines->go($this->listen(...));
        $starters = [$this->loop->coroutines->go($this->reloads->run(...))];
        $this->unfinished = $count;
        try {
            for ($index = 0; $index < $count && !$this->stopping; ++$index) {
                $starters[] = $this->loop->coroutines->go($this->keepFilled(...), [$index]);
                // The first alone, so that a mistake shows once and the others find its code in OPcache.
                if ($this->supervision->isAnnounced && ($index === 0 || $index === ($count - 1))) {
                    $this->awaitFirstStart($index + 1);
                }
            }
            $this->noteServing();
            $this->until(fn(): bool => $this->stopping || $this->unfinished === 0);
        } catch (Throwable $error) {
            $this->failure ??= $error; // Not a `finally`: after exit(), nothing may wait.
        }
        array_map($this->loop->cancel(...), $starters);
        ($this->supervision->onStop)();
        $this->loop->shield($this->stopAll(...));
        $this->loop->cancel($listener);
        if ($this->failure !== null) {
            throw $this->failure;
        }
    }

    public function stop(): void
    {
        $this->stopping = true;
        $this->changes->wakeAll();
    }

    public function reload(): void
    {
        $this->reloads->reloadWanted = true;
        $this->changes->wakeAll();
    }

    /** Replaces the workers, and lets them finish in their own time. It waits until those of the last renewal have. */
    public function renew(): void
    {
        $this->reloads->renewalWanted = true;
        $this->changes->wakeAll();
    }

    /** Passes a signal to the workers that are ready, and so have their handlers. */
    public function signal(int $signal): void
    {
        foreach ($this->living as $worker) {
            if ($worker->ready) {
                $worker->child->signal($signal);
            }
        }
    }

    private function awaitFirstStart(int $count): void
    {
        for ($index = 0; $index < $count; ++$index) {
            $this->until(fn(): bool => $this->stopping || isset($this->places[$index]) && $this->places[$index]->ready);
        }
    }

    private function noteServing(): void
    {
        if (!$this->stopping) {
            ($this->supervision->onServing)();
        }
    }

    private function stopAll(): void
    {
        foreach ($this->living as $worker) {
            $worker->stop();
        }
        $this->until(fn(): bool => $this->living === []);
        $this->orphanKiller?->dismiss();
    }

    private function listen(): never
    {
        while (true) {
            if ($this->loop->signals->await([SIGTERM, SIGINT, SIGHUP]) === SIGHUP) {
                $this->reload();
            } else {
                $this->stop();
            }
        }
    }

    private function keepFilled(int $index): void
    {
        $pause = self::FIRST_PAUSE;
        $failedStarts = 0;
        $hasBeenSteady = false;
        $maxFailedStarts = $this->supervision->isAnnounced ? 1 : self::MAX_FAILED_STARTS;
        while (true) {
            $error = null;
            try {
                $first = $this->places[$index] = $this->start($index);
                $this->until(fn(): bool => !$this->places[$index]->isServing());
                $worker = $this->places[$index];
                $hasBeenSteady = $hasBeenSteady || $this->supervision->isAnnounced && $worker->ready;
                if ($worker->retired) {
                    $pause = self::FIRST_PAUSE;
                    continue;
                }
                if (!$worker->leaving && $worker->error === null) {
                    break;
                }
                // What kills a server's worker once it is ready is a request, and the others should not wait for long.
                if (
                    $first->age() >= self::STEADY_AGE
                    || $this->supervision->isAnnounced && $worker->ready && !$worker->mainFailed
                ) {
                    [$hasBeenSteady, $pause] = [true, self::FIRST_PAUSE];
                }
                $error = $worker->mainFailed ? $worker->error : null;
            } catch (ProcessException $error) {
                ($this->supervision->log)("worker {$index} is not running. {$error->getMessage()}", []);
            }
            $failedStarts = $error === null || $hasBeenSteady ? 0 : $failedStarts + 1;
            if ($failedStarts === $maxFailedStarts) {
                $this->failure ??= $error;
                $this->stopping = true;
                break;
            }
            $this->loop->sleep($pause);
            $pause = min($pause * 2, self::MAX_PAUSE);
        }
        --$this->unfinished;
        $this->changes->wakeAll();
    }

    /**
     * The new worker serves before the old one stops, so that somebody always accepts.
     *
     * @param Closure(Worker): void $dismiss
     */
    private function replace(int $index, Closure $dismiss): void
    {
        $old = $this->places[$index];
        if (!$old->isServing()) {
            return;
        }
        $new = $this->start($index);
        $isAnnounced = $this->supervision->isAnnounced;
        $this->until(
            static fn(): bool => $new->ready || $new->ended,
            $isAnnounced ? self::ANNOUNCE_SECONDS : self::BOOT_SECONDS,
        );
        $this->until(static fn(): bool => $new->ended, self::TRIAL_SECONDS);
        if ($new->error !== null || $isAnnounced && !$new->ready) {
            $new->stop();
            throw new ProcessException("The replacement of worker {$index} did not start");
        }
        // If the old one has died meanwhile, its place is being filled already.
        $spare = $old->isServing() ? $old : $new;
        if ($spare === $old) {
            $this->places[$index] = $new;
        }
        $dismiss($spare);
        // A server's drain can be long, and the other places should not run old code for all of it.
        $this->until(static fn(): bool => $spare->ended || $isAnnounced);
    }

    private function start(int $index): Worker
    {
        $worker = new Worker($this->loop, $index, $this->main, $this->supervision, $this->changed(...));
        $this->changed($worker);
        return $worker;
    }

    private function changed(Worker $worker): void
    {
        $this->living[$worker->child->id] = $worker;
        if ($worker->ended) {
            unset($this->living[$worker->child->id]);
        }
        $this->orphanKiller?->guard(array_keys($this->living));
        $this->changes->wakeAll();
    }

    /** @param Closure(): bool $condition is waited for, no longer than $seconds */
    private function until(Closure $condition, float $seconds = PHP_FLOAT_MAX): void
    {
        $deadline = ((int) hrtime(true) / 1e9) + $seconds;
        try {
            // Not the loop's condition: a preemption may follow that, and a change before the wait is missed.
            while (true) {
                if ($condition()) {
                    break;
                }
                $this->changes->wait(Wait::FLAG, Argument::timeout(max(0.0, $deadline - ((int) hrtime(true) / 1e9))));
            }
        } catch (TimeoutException) {
            return;
        }
    }
}
