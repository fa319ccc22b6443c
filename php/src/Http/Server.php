<?php

declare(strict_types=1);

namespace phasync\Http;

use Closure;
use phasync;
use phasync\Console\Control;
use phasync\Console\ControlDirectory;
use phasync\Console\Supervision\Certificates;
use phasync\Console\Supervision\Jobs;
use phasync\Console\Supervision\Metrics;
use phasync\Console\Supervision\RedisBridge;
use phasync\Console\Supervision\TopicListener;
use phasync\Console\Supervision\Watcher;
use phasync\Console\User;
use phasync\ext\HttpServer;
use phasync\Http\Internal\Application;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Listener;
use phasync\Http\Internal\Opcache;
use phasync\Http\Internal\Pages\PoolMaster;
use phasync\Http\Internal\Requirements;
use phasync\Http\Internal\Service;
use phasync\Internal\Loop;
use phasync\Internal\Process\Child;
use phasync\Internal\Process\Supervision;
use phasync\Internal\Process\Supervisor;
use phasync\Internal\Process\WorkerSide;
use phasync\Internal\Topics\Registry;
use phasync\Internal\Topics\Servers;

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
    private readonly ?User $user;
    private readonly PoolMaster $poolMaster;
    private readonly Opcache $opcache;
    private readonly ?Certificates $certificates;
    private readonly Jobs $jobs;
    private readonly TopicListener $topics;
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
        $this->application = new Application($application, $options);
        $this->user = $options->user === null ? null : new User($options->user);
        $this->log = new ErrorLog($options->errorLog, $options->logFormat === 'json');
        $this->redis = $options->topics === null ? null : new RedisBridge($options->topics, $this->log->write(...));
        $this->poolMaster = new PoolMaster($this->log, $options->maxProcesses);
        $this->opcache = new Opcache($this->log);
        $project = $this->application->directory();
        $this->jobs = new Jobs((array) $options->job, $options->user, $project, $this->log);
        $reply = $this->redis === null ? Servers::LOCAL : Servers::BRIDGED;
        $this->topics = new TopicListener($project, $this->user === null ? [] : [$this->user->id], $reply, $this->log);
        new Service($options, [], $this->log); // Only to hear now of what each worker would fail on.
        $roots = array_values(array_filter($this->application->paths(), is_dir(...)));
        $this->certificates = $options->domain === [] ? null : new Certificates($options, $roots, $this->log);
        $this->directory = $options->hasControl() ? $this->makeDirectory() : null;
        $this->metrics =
            $options->metrics === null || $this->directory === null
                ? null
                : new Metrics($options->metrics, $this->directory);
        $this->metricsUrl = $this->metrics?->listener->url(false);
        $listeners = Listener::openAll(
            (array) $options->listen,
            $options->domain === [] ? ['8080'] : [':443', 'http://:80'],
        );
        $this->urls = array_map(static fn(Listener $it): string => $it->url($options->hasTls()), $listeners);
        $this->listeners = $options->workers > 1 ? [...$listeners, Listener::queue()] : $listeners;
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
        Registry::of(Loop::$current)->limit = $this->options->derivedLimits()['maxBacklog'];
        $helpers = [];
        try {
            $this->redis?->connect();
            $helpers = $this->redis === null ? [] : [phasync::go($this->redis->run(...), [Loop::$current])];
            $this->process = (int) getmypid();
            if ($this->metrics !== null) {
                $helpers[] = phasync::go($this->metrics->run(...));
            }
            $helpers[] = phasync::go($this->poolMaster->run(...));
            $helpers[] = phasync::go($this->topics->run(...));
            $onReady ??= static fn(): null => null;
            if ($this->options->workers === 0) {
                $this->serveHere($onReady, $helpers);
            } else {
                $this->supervise($onReady, $helpers);
            }
        } finally {
            $this->jobs->finish();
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
        Opcache::$report = $this->opcache->refuse(...);
        if ($this->isStopped) {
            $service->stop();
        }
        if (\function_exists('pcntl_signal')) {
            $helpers[] = phasync::go(static function () use ($service): never {
                // Goes on waiting, so that a second signal is not fatal.
                while (true) {
                    if (phasync::signal(SIGTERM, SIGINT, SIGQUIT, SIGUSR1) === SIGUSR1) {
                        $service->reopenLogs();
                    } else {
                        $service->stop();
                    }
                }
            });
        }
        $this->warnOfRoot();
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
        /** @var ?\Fiber $renewing */
        $renewing = null;
        $supervision->onServing = function () use ($supervision, $onReady, &$renewing): void {
            $supervision->log = $this->log->write(...);
            $this->warnOfRoot();
            $onReady();
            $this->jobs->start();
            $renewing = $this->certificates === null ? null : phasync::go($this->certificates->run(...));
        };
        $supervision->onReload = function (): void {
            $this->log->reopenIfPossible();
            $this->poolMaster->renew();
            $this->topics->follow();
            $this->jobs->reload();
        };
        $supervision->onStop = function () use (&$renewing): void {
            $this->removeListeners();
            $this->jobs->stop();
            if ($renewing !== null) {
                phasync::cancel($renewing);
            }
        };
        $this->running = $supervisor = new Supervisor(Loop::$current, $this->work(...), $supervision);
        if ($this->isStopped) {
            $supervisor->stop();
        }
        $helpers[] = phasync::go($this->obeySignals(...), [$supervisor]);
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
        $this->opcache->supervise($supervisor, $supervision, $options->workers);
    }

    /** Those that images and logrotate send to PHP-FPM. The supervisor has the others. */
    private function obeySignals(Supervisor $supervisor): never
    {
        while (true) {
            $signal = phasync::signal(SIGQUIT, SIGUSR1, SIGUSR2);
            if ($signal !== SIGUSR1) {
                if ($signal === SIGQUIT) {
                    $supervisor->stop();
                } else {
                    $supervisor->reload();
                }
                continue;
            }
            clearstatcache();
            $this->user?->prepareLog($this->options->accessLog);
            $this->user?->prepareLog($this->options->errorLog);
            $this->log->reopenIfPossible();
            $supervisor->signal(SIGUSR1);
        }
    }

    private function warnOfRoot(): void
    {
        if ($this->application->hasPages() && $this->user === null && User::isRoot()) {
            $this->log->write(
                'Warning: pages run as root, and can change anything on this machine. Add --user www-data',
            );
        }
    }

    private function work(int $index, WorkerSide $side): void
    {
        $this->log->reopenIfPossible();
        $this->metrics?->listener->close();
        $this->poolMaster->isFirstWorker = $index === 0;
        $service = $this->service($index);
        $service->onRetire = function (string $why) use ($index, $side): void {
            $side->retire();
            $this->log->write("worker {$index} retires: {$why}");
        };
        $this->opcache->joinWorker($side, $service->stopWithin(...));
        $this->application->moveToRoot();
        $side->onDeath($service->abandon(...));
        $signals = phasync::go(static function () use ($service): never {
            while (true) {
                // The other two may be sent to the whole group, and are the supervisor's to obey.
                if (phasync::signal(SIGUSR1, SIGQUIT, SIGUSR2) === SIGUSR1) {
                    $service->reopenLogs();
                }
            }
        });
        try {
            $service->run($this->load(...), $side->announceReady(...));
        } finally {
            phasync::cancel($signals);
        }
    }

    private function service(int $index): Service
    {
        $acme = ['feed' => $this->certificates?->feed, 'domains' => $this->certificates?->domains];
        $service = new Service($this->options, $this->listeners, $this->log, $acme);
        $service->control = $this->directory === null
            ? null
            : (new Control($this->directory, $this->process, $index, $this->urls))->run(...);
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

    private function load(HttpServer $server): Closure
    {
        if ($this->user !== null) {
            $this->user->become();
            foreach ($this->application->paths() as $path) {
                $this->user->requireReadable($path);
            }
        }
        if ($this->options->errorLog !== null || $this->options->logFormat === 'json') {
            set_error_handler($this->log->warning(...));
        }
        return $this->application->load($server);
    }

    private function removeListeners(): void
    {
        foreach ($this->listeners as $listener) {
            $listener->remove();
        }
    }
}
