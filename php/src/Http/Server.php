<?php

declare(strict_types=1);

namespace phasync\Http;

use Closure;
use phasync;
use phasync\Http\Internal\Application;
use phasync\Http\Internal\Control;
use phasync\Http\Internal\ControlDirectory;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Listener;
use phasync\Http\Internal\Metrics;
use phasync\Http\Internal\RedisBridge;
use phasync\Http\Internal\Requirements;
use phasync\Http\Internal\Service;
use phasync\Http\Internal\Watcher;
use phasync\Internal\Loop;
use phasync\Internal\Process\Child;
use phasync\Internal\Process\Supervision;
use phasync\Internal\Process\Supervisor;
use phasync\Internal\Process\WorkerSide;
use phasync\Internal\Topics\Registry;

/** What `phasync serve` runs. It listens from when it is made, and can run once. */
final class Server
{
    /** @var list<string> where it listens, such as `http://127.0.0.1:8080` or `unix:/run/app.sock` */
    public readonly array $urls;

    /** Null without the option. */
    public readonly ?string $metricsUrl;

    private readonly Application $application;
    private readonly ?ControlDirectory $directory;
    private readonly ?Metrics $metrics;
    private int $process = 0;
    private readonly ErrorLog $log;
    private readonly ?RedisBridge $redis;
    /** @var list<Listener> */
    private readonly array $listeners;
    private Service|Supervisor|null $running = null;
    private bool $isStopped = false;

    /**
     * Throws, with the cure, if an address is taken or a file cannot be used.
     *
     * @param string|(Closure(Request): ?Response) $application a handler, a file that returns one, or a directory
     */
    public function __construct(
        Closure|string $application,
        private readonly Options $options = new Options(),
    ) {
        Requirements::server();
        $this->application = new Application(
            $application,
            $options->static,
            $options->isolation,
            (array) $options->followLink,
        );
        $this->log = new ErrorLog($options->errorLog, $options->logFormat === 'json');
        $this->redis = $options->topics === null ? null : new RedisBridge($options->topics, $this->log->write(...));
        new Service($options, [], $this->log); // Only to hear now of what each worker would fail on.
        $this->directory = $options->hasControl() ? $this->makeDirectory() : null;
        $this->metrics =
            $options->metrics === null || $this->directory === null
                ? null
                : new Metrics($options->metrics, $this->directory);
        $this->metricsUrl = $this->metrics?->listener->url(null);
        $this->listeners = Listener::openAll((array) $options->listen);
        $this->urls = array_map(static fn(Listener $it): string => $it->url($options->tlsCert), $this->listeners);
    }

    /**
     * Serves until stop(), SIGTERM, SIGINT or a cancellation, and then lets the requests in hand finish.
     *
     * @param ?Closure(): mixed $onReady is called once the application has loaded, in all the workers
     */
    public function run(?Closure $onReady = null): void
    {
        if (!Loop::$core->inCoroutine()) {
            phasync::run($this->run(...), [$onReady]);
            return;
        }
        if ($this->running !== null) {
            throw new \LogicException('A Server runs only once: make a new one');
        }
        Registry::of(Loop::$current)->limit = $this->options->maxBacklog;
        $helpers = [];
        try {
            $this->redis?->connect();
            $helpers = $this->redis === null ? [] : [phasync::go($this->redis->run(...), [Loop::$current])];
            $this->process = (int) getmypid();
            if ($this->metrics !== null) {
                $helpers[] = phasync::go($this->metrics->run(...));
            }
            $onReady ??= static fn(): null => null;
            $this->options->workers === 0 ? $this->serveHere($onReady, $helpers) : $this->supervise($onReady, $helpers);
        } finally {
            array_map(phasync::cancel(...), $helpers);
            $this->removeListeners();
            $this->metrics?->listener->remove();
        }
    }

    /** Begins the drain, and does not wait for it. With workers, call it in the process that called run(). */
    public function stop(): void
    {
        $this->isStopped = true;
        $this->running?->stop();
    }

    /** @param list<\Fiber> $helpers */
    private function serveHere(Closure $onReady, array &$helpers): void
    {
        $this->running = $service = $this->service(0);
        if ($this->isStopped) {
            $service->stop();
        }
        if (\function_exists('pcntl_signal')) {
            $helpers[] = phasync::go(static function () use ($service): never {
                // Goes on waiting, so that a second signal is not fatal.
                while (true) {
                    phasync::signal(SIGTERM, SIGINT);
                    $service->stop();
                }
            });
        }
        $service->run($this->load(...), $onReady);
    }

    /** @param list<\Fiber> $helpers */
    private function supervise(Closure $onReady, array &$helpers): void
    {
        Child::requireSupport('A server with workers');
        $options = $this->options;
        $supervision = new Supervision($options->drain);
        $supervision->isAnnounced = true;
        $supervision->watchdog = $options->watchdog ?? ($options->timeout > 0 ? $options->timeout + 3 : 60);
        $supervision->log = static fn(): null => null; // What keeps it from starting is thrown.
        $supervision->onServing = function () use ($supervision, $onReady): void {
            $supervision->log = $this->log->write(...);
            $onReady();
        };
        $supervision->onReload = $this->log->reopenIfPossible(...);
        $supervision->onStop = $this->removeListeners(...);
        $this->running = $supervisor = new Supervisor(Loop::$current, $this->work(...), $supervision);
        if ($this->isStopped) {
            $supervisor->stop();
        }
        if ($options->watch) {
            if (get_cfg_var('phasync.warn_blocking') === false && ini_get('phasync.warn_blocking') === '0') {
                // @mago-expect lint:no-ini-set
                ini_set('phasync.warn_blocking', '0.1');
            }
            $watcher = new Watcher($this->application->directory());
            $helpers[] = phasync::go(function () use ($watcher, $supervisor): never {
                while (true) {
                    $this->log->write("Reloading, since {$watcher->next()} has changed");
                    $supervisor->reload();
                }
            });
        }
        phasync::run($supervisor->run(...), [$options->workers]);
    }

    private function work(int $index, WorkerSide $side): void
    {
        $this->log->reopenIfPossible();
        $this->metrics?->listener->close();
        $service = $this->service($index);
        $service->onRetire = function (string $why) use ($index, $side): void {
            $side->retire();
            $this->log->write("worker {$index} retires: {$why}");
        };
        $this->application->moveToRoot();
        $side->onDeath($service->abandon(...));
        $service->run($this->load(...), $side->announceReady(...));
    }

    private function service(int $index): Service
    {
        $service = new Service($this->options, $this->listeners, $this->log);
        $service->control = $this->directory === null
            ? null
            : new Control($this->directory, $this->process, $index, $this->urls);
        return $service;
    }

    /** A server can do without it, unless it was asked for. */
    private function makeDirectory(): ?ControlDirectory
    {
        $isDefault = $this->options->control === null || filter_var($this->options->control, FILTER_VALIDATE_BOOL);
        $directory = new ControlDirectory($isDefault ? null : $this->options->control);
        try {
            $directory->make();
            return $directory;
        } catch (\RuntimeException $error) {
            if ($this->options->control !== null || $this->options->metrics !== null) {
                throw $error;
            }
            $this->log->write("phasync top and phasync dump will not see this server: {$error->getMessage()}");
            return null;
        }
    }

    private function load(): Closure
    {
        if ($this->options->errorLog !== null || $this->options->logFormat === 'json') {
            set_error_handler($this->log->warning(...));
        }
        return $this->application->load();
    }

    private function removeListeners(): void
    {
        foreach ($this->listeners as $listener) {
            $listener->remove();
        }
    }
}
