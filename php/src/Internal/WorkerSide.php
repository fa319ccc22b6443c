<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use phasync;
use phasync\CancelledException;
use Throwable;

/**
 * The inside of a worker: runs $main until it ends, a signal comes, or the supervisor hangs up.
 *
 * @internal
 */
final class WorkerSide
{
    /** The coroutine of $main, while that runs. */
    private ?Coroutine $running = null;

    private bool $draining = false;

    public function __construct(
        private readonly ChildSide $side,
        private readonly float $drain,
    ) {}

    public function run(Closure $main, int $index): void
    {
        $this->surviveSignals();
        phasync::run(function () use ($main, $index): void {
            /** @var Coroutine $whole */
            $whole = Scheduler::$instance->current;
            phasync::go($this->awaitSignals(...), [$whole]);
            phasync::go($this->awaitHangUp(...), [$whole]);
            try {
                // In a scope of its own, so that the watchers run while it is preempted.
                phasync::scope(fn() => $this->runMain($main, $index));
            } catch (CancelledException $error) {
                if (!$this->draining) {
                    throw $error;
                }
            } finally {
                $whole->group->cancel();
            }
        });
    }

    /** A terminal sends SIGHUP to the whole group, and the others may come just before or after the run(). */
    private function surviveSignals(): void
    {
        // SIG_IGN would pass on to the programs that a worker starts.
        pcntl_signal(SIGHUP, static fn(): bool => true);
        foreach ([SIGTERM, SIGINT] as $signal) {
            /** @var callable|int $handler */
            $handler = pcntl_signal_get_handler($signal);
            if (\is_int($handler)) {
                pcntl_signal($signal, fn(): bool => stream_socket_shutdown($this->side->socket, STREAM_SHUT_RD));
            }
        }
    }

    private function runMain(Closure $main, int $index): void
    {
        $this->running = Scheduler::$instance->current;
        phasync::go(function (): void {
            phasync::yield();
            $this->side->send(Report::Ready);
        });
        try {
            $main($index);
        } catch (Throwable $error) {
            if (!$error instanceof CancelledException) {
                $this->side->send(Report::MainFailed);
            }
            throw $error;
        } finally {
            $this->running = null;
        }
    }

    /** Goes on waiting, so that a second signal is not fatal. */
    private function awaitSignals(Coroutine $whole): never
    {
        while (true) {
            phasync::signal(SIGTERM, SIGINT);
            $this->startDraining($whole);
        }
    }

    private function awaitHangUp(Coroutine $whole): void
    {
        phasync::readable($this->side->socket);
        $this->startDraining($whole);
    }

    private function startDraining(Coroutine $whole): void
    {
        if ($this->draining) {
            return;
        }
        $this->draining = true;
        $this->running?->cancel();
        phasync::go(function () use ($whole): void {
            $this->side->send(Report::Draining);
            phasync::sleep($this->drain);
            $whole->cancel();
        });
    }
}
