<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use Fiber;
use phasync;
use phasync\CancelledException;
use phasync\ext\HttpServer;
use phasync\ext\LoopCode;
use phasync\ext\Origin;
use phasync\Http\Internal\Pages\Monitor;
use phasync\Http\Options;
use phasync\Http\Request;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;
use phasync\Internal\Topics\Registry;

/**
 * One process's serving, from the loading of the application to the end of the drain.
 *
 * @internal
 */
#[LoopCode]
final class Service
{
    /** Seconds: between tries to accept after one has failed, and between looks at a drain. */
    private const PAUSE = 0.01;
    private const LOG_INTERVAL = 60;
    private const RETIRED_DRAIN = 3600.0;

    /** @var ?Closure(string): void told why this worker should be replaced, as it stops accepting */
    public ?Closure $onRetire = null;

    /** @var ?Closure(Closure(): array<string, mixed>, ErrorLog): void answers `phasync top`, until it is cancelled */
    public ?Closure $control = null;

    private readonly HttpServer $server;
    private ?Dispatcher $dispatcher = null;
    /** @var list<Fiber> */
    private array $acceptors = [];
    private float $drain;
    private bool $isStopping = false;
    private int $nextWarning = 0;

    /**
     * Throws if an option names a file that cannot be used.
     *
     * @param list<Listener> $listeners
     * @param array{feed?: mixed, domains?: mixed} $acme where the certificates of `--domain` come from
     */
    public function __construct(
        private readonly Options $options,
        private readonly array $listeners,
        private readonly ErrorLog $log,
        array $acme = [],
    ) {
        // The rest is for the application's files and connections.
        $connections = $options->maxConnections ?? max(1, (int) (Process::fileLimit('soft') * 0.95) - 32);
        $secure = array_filter($listeners, static fn(Listener $it): bool => str_starts_with($it->url(true), 'https:'));
        $derived = [
            'maxConnections' => $connections,
            'feed' => $acme['feed'] ?? null,
            'domain' => $acme['domains'] ?? null,
            'tlsPort' => $secure === [] ? null : (int) substr((string) strrchr(reset($secure)->address, ':'), 1),
        ];
        $this->server = new HttpServer(
            $derived + $options->derivedLimits() + get_object_vars($options),
            new Request(),
            new Origin(),
            array_column(IoStatus::cases(), null, 'name'),
            array_column(ServerEvent::cases(), null, 'name'),
        );
        $this->drain = $options->drain;
    }

    /**
     * Serves until stop() or a cancellation, and then drains. What the application has started ends with it.
     *
     * @param Closure(HttpServer): Closure $load
     * @param Closure(): mixed $onReady
     */
    public function run(Closure $load, Closure $onReady): void
    {
        $control = $this->control === null ? null : phasync::go($this->control, [
                $this->counts(...),
                $this->log,
            ]);
        $connections = phasync::go(static fn() => phasync::scope(static function (): void {
            self::nameScope();
            \phasync\ext\maintain_connections();
        }));
        $serving = phasync::go(function () use ($load, $onReady): void {
            try {
                phasync::run(function () use ($load, $onReady): void {
                    $handler = $load($this->server);
                    // In a scope of its own, or a hog among the application's coroutines would hold it up.
                    phasync::scope(fn() => $this->serve($handler, $onReady));
                });
            } finally {
                $this->stop();
            }
        });
        try {
            while (!$this->isStopping) {
                phasync::awaitFlag($this);
            }
        } finally {
            try {
                phasync::shield(fn() => $this->finish($serving));
            } finally {
                phasync::cancel($connections);
                if ($control !== null) {
                    phasync::cancel($control);
                }
            }
        }
    }

    public function stop(): void
    {
        $this->isStopping = true;
        phasync::raiseFlag($this);
    }

    /** Stops, and gives the requests in hand at least so many seconds. */
    public function stopWithin(float $seconds): void
    {
        $this->drain = max($this->drain, $this->options->timeout, $seconds);
        $this->stop();
    }

    /** Opens the logs again, since their files may have been rotated. */
    public function reopenLogs(): void
    {
        $this->log->reopenIfPossible();
        try {
            $this->server->reopenLog();
        } catch (\RuntimeException $error) {
            $this->log->write($error->getMessage());
        }
    }

    /** Answers the requests in hand with 500, in a process that is dying. */
    public function abandon(): void
    {
        try {
            $this->server->abandon(500);
        } catch (\Error) {
            return; // The fatal error was in the middle of a call of the server.
        }
    }

    /** @return array<string, mixed> */
    private function counts(): array
    {
        [$connections, , $queued, $running, $longLived] = $this->server->counts();
        return [
            'requests' => $this->dispatcher === null
                ? 0
                : ($this->options->maxRequests ?? 0) - $this->dispatcher->requestsLeft,
            'connections' => $connections,
            'queued' => $queued,
            'running' => $running,
            'long_lived' => $longLived,
            'replies' => $this->server->replyStats(),
        ];
    }

    /** A name that is given to scope() would have every turn timed. */
    private static function nameScope(): void
    {
        /** @var Member $self */
        $self = Loop::$current->running();
        $self->group->scope->name = 'phasync: server';
    }

    private function serve(Closure $handler, Closure $onReady): void
    {
        self::nameScope();
        $exchanges = new Exchanges(
            Loop::$current,
            $this->server,
            (int) (min($this->options->timeout, 1e9) * 1e9),
            $handler,
            fn(string $text, object $about) => $this->log->write($text, [], $about instanceof Request ? $about : null),
        );
        $this->dispatcher = $dispatcher = new Dispatcher($exchanges, $this->log, fn() => $this->retire(
            'it has served --max-requests',
        ));
        $dispatcher->requestsLeft = $this->options->maxRequests ?? 0;
        $limit = ini_parse_quantity((string) ini_get('memory_limit'));
        $maxMemory = $this->options->maxMemory ?? ($limit > 0 ? (int) ($limit * 0.8) : PHP_INT_MAX);
        $events = $this->server->stream();
        $topics = Registry::of(Loop::$current);
        $topics->sinks[spl_object_id($this)] = $exchanges->broadcaster;
        $cancellation = Loop::$current->cancellation;
        $cancellation->limitChecks[spl_object_id($this)] = $dispatcher->expireIfOverdue(...);
        try {
            foreach ($this->isStopping ? [] : $this->listeners as $listener) {
                $this->acceptors[] = phasync::go($this->accept(...), [$listener, $dispatcher]);
            }
            $isIdle = fn(): bool => $this->counts()['running'] === 0;
            phasync::go((new Monitor($this->retire(...), $isIdle, $this->log))->run(...));
            $onReady();
            while (true) {
                phasync::readable($events);
                $dispatcher->turn();
                if (memory_get_usage() > $maxMemory) {
                    $this->retire('it uses ' . (memory_get_usage() >> 20) . ' MiB, which is past --max-memory');
                }
            }
        } finally {
            unset($topics->sinks[spl_object_id($this)], $cancellation->limitChecks[spl_object_id($this)]);
        }
    }

    private function accept(Listener $listener, Dispatcher $dispatcher): void
    {
        if ($listener->entrance !== null) {
            $this->server->migrateThrough($listener->entrance);
        }
        while (true) {
            phasync::readable($listener->socket);
            // If it was woken just before finish() cancelled it, that wait has not thrown.
            if (!is_resource($listener->socket)) {
                return;
            }
            // A worker leaves the others their share of a burst. The longer its rounds, the more it must take in each.
            $share = $this->options->workers > 1 ? 1 + min(255, $this->server->counts()[0] >> 4) : 256;
            if ($this->take($listener, $share)) {
                // A request often comes with its connection, and the next round may be a hog's slice away.
                $dispatcher->turn();
            } else {
                phasync::sleep(self::PAUSE);
            }
        }
    }

    private function take(Listener $listener, int $most): bool
    {
        try {
            if ($listener->entrance === null) {
                $this->server->accept($listener->socket, $most, $listener->isPlain);
            } else {
                $this->server->adopt($listener->socket, $most);
            }
            return true;
        } catch (\RuntimeException $error) {
            if (!$this->isStopping && time() >= $this->nextWarning) {
                $this->nextWarning = time() + self::LOG_INTERVAL;
                $this->log->write(
                    "Cannot accept connections for now: {$error->getMessage()}. See --max-connections and the open-file limit",
                );
            }
            return false;
        }
    }

    private function retire(string $why): void
    {
        $onRetire = $this->onRetire;
        if ($onRetire !== null && !$this->isStopping) {
            // Nobody is waiting for this worker to go, so its requests get all their time.
            $this->drain = max($this->drain, $this->options->timeout, self::RETIRED_DRAIN);
            $this->stopAccepting();
            $this->stop();
            $onRetire($why);
        }
    }

    private function stopAccepting(): void
    {
        array_map(phasync::cancel(...), $this->acceptors);
        $this->acceptors = [];
        $this->server->drain();
    }

    private function finish(Fiber $serving): void
    {
        $this->isStopping = true;
        $wasAccepting = $this->acceptors !== [] && !$serving->isTerminated();
        $this->stopAccepting();
        foreach ($this->listeners as $listener) {
            // What is queued would be reset when the last process closes the socket.
            if ($wasAccepting) {
                $this->take($listener, 4096);
            }
            $listener->close();
        }
        $deadline = (int) hrtime(true) + ($this->drain * 1e9);
        while (!$serving->isTerminated() && array_sum($this->server->counts()) > 0 && (int) hrtime(true) < $deadline) {
            phasync::sleep(self::PAUSE);
        }
        phasync::cancel($serving);
        try {
            phasync::await($serving);
        } catch (CancelledException) {
            return;
        } finally {
            $this->server->abandon(503);
        }
    }
}
