<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use phasync\CancelledException;
use phasync\Internal\Io\Io;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;
use Throwable;

/**
 * The inside of a worker: runs $main until it ends, a signal comes, or the supervisor hangs up.
 *
 * @internal
 */
final class WorkerSide
{
    /** The coroutine of $main, while that runs. */
    private ?Member $running = null;

    private bool $draining = false;

    public function __construct(
        private readonly Loop $loop,
        private readonly ChildSide $side,
        private readonly float $drain,
    ) {}

    public function run(Closure $main, int $index): void
    {
        $this->surviveSignals();
        $this->loop->run(function () use ($main, $index): void {
            /** @var Member $whole */
            $whole = $this->loop->running();
            $this->loop->coroutines->go($this->awaitSignals(...), [$whole]);
            $this->loop->coroutines->go($this->awaitHangUp(...), [$whole]);
            try {
                // In a scope of its own, so that the watchers run while it is preempted.
                $this->loop->scope(fn() => $this->runMain($main, $index));
            } catch (CancelledException $error) {
                if (!$this->draining) {
                    throw $error;
                }
            } finally {
                $this->loop->cancellation->cancelGroup($whole->group);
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
        $this->running = $this->loop->running();
        $this->loop->coroutines->go(function (): void {
            $this->loop::$core->yield();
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
    private function awaitSignals(Member $whole): never
    {
        while (true) {
            $this->loop->signals->await([SIGTERM, SIGINT]);
            $this->startDraining($whole);
        }
    }

    private function awaitHangUp(Member $whole): void
    {
        $this->loop->io->await($this->side->socket, Io::READABLE, null);
        $this->startDraining($whole);
    }

    private function startDraining(Member $whole): void
    {
        if ($this->draining) {
            return;
        }
        $this->draining = true;
        if ($this->running !== null) {
            $this->loop->cancellation->cancel($this->running);
        }
        $this->loop->coroutines->go(function () use ($whole): void {
            $this->side->send(Report::Draining);
            $this->loop->sleep($this->drain);
            $this->loop->cancellation->cancel($whole);
        });
    }
}
