<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use phasync\CancelledException;
use phasync\Internal\Io\Io;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;
use phasync\Internal\Topics\Registry;
use Throwable;

/**
 * The inside of a worker: runs $main until it ends, a signal comes, or the supervisor hangs up.
 *
 * @internal
 */
final class WorkerSide
{
    /** The number of this process among the workers; null if it is no worker. */
    public static ?int $index = null;

    /** @var ?Closure(): mixed is called when the supervisor has put another in this one's place. $main is to return */
    public ?Closure $onReplaced = null;

    /** The coroutine of $main, while that runs. */
    private ?Member $running = null;

    private bool $draining = false;

    public function __construct(
        private readonly Loop $loop,
        private readonly ChildSide $side,
        private readonly Supervision $supervision,
    ) {}

    /** @param resource $topics its end of the socket pair that carries them */
    public function run(Closure $main, int $index, mixed $topics): void
    {
        self::$index = $index;
        ($this->supervision->onFork)();
        ChildSide::$private[(int) $topics] = $topics;
        $this->surviveSignals();
        $this->loop->run(function () use ($main, $index, $topics): void {
            /** @var Member $whole */
            $whole = $this->loop->running();
            $this->loop->coroutines->go($this->awaitSignals(...), [$whole]);
            $this->loop->coroutines->go($this->awaitHangUp(...), [$whole]);
            $this->loop->coroutines->go(Registry::of($this->loop)->join(...), [$topics]);
            if ($this->supervision->watchdog > 0) {
                $this->loop->coroutines->go($this->keepReporting(...));
            }
            try {
                // In a scope of its own, so that the watchers run while it is preempted.
                $this->loop->scope(fn() => $this->runMain($main, $index));
            } catch (CancelledException $error) {
                if (!$this->draining) {
                    throw $error;
                }
            }
            try {
                Registry::of($this->loop)->flush();
            } catch (CancelledException) {
                return; // The drain is over.
            } finally {
                $this->loop->cancellation->cancelGroup($whole->group);
            }
        });
    }

    public function announceReady(): void
    {
        $this->side->send(Report::Ready);
    }

    public function tell(string $news): void
    {
        $this->side->send(Report::News, $news);
    }

    /** Has the supervisor start another in this one's place, at once. $main is to return soon. */
    public function retire(): void
    {
        $this->side->send(Report::Retiring);
    }

    /** @param Closure(): mixed $fn is called after exit() or a fatal error. From now on a death is logged with its trace */
    public function onDeath(Closure $fn): void
    {
        $this->side->onDeath = $fn;
        \phasync\ext\trace_death($this->side->socket);
    }

    private function keepReporting(): never
    {
        while (true) {
            $this->loop->sleep($this->supervision->watchdog / Supervision::BEATS);
            $this->side->send(Report::Alive);
        }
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
        try {
            if ($this->supervision->isAnnounced) {
                $main($index, $this);
                return;
            }
            $this->loop->coroutines->go(function (): void {
                $this->loop::$core->yield();
                $this->announceReady();
            });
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
        while (true) {
            $this->loop->io->await($this->side->socket, Io::READABLE, null);
            if ($this->onReplaced === null || fread($this->side->socket, 1) !== '.') {
                break;
            }
            ($this->onReplaced)();
        }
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
            $this->loop->sleep($this->supervision->drain);
            $this->loop->cancellation->cancel($whole);
        });
    }
}
