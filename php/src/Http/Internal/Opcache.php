<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use phasync;
use phasync\Internal\Process\Supervision;
use phasync\Internal\Process\Supervisor;
use phasync\Internal\Process\WorkerSide;
use phasync\ProcessException;

use function phasync\ext\cache_release;
use function phasync\ext\cache_renew;
use function phasync\ext\cache_revert;
use function phasync\ext\cache_separate;
use function phasync\ext\cache_trouble;

/**
 * Decides when the workers get a new OPcache: at a reload, after opcache_reset(), and when it is full.
 * src/opcache/mod.rs says how.
 *
 * @internal
 */
final class Opcache
{
    /** The least age, in seconds, at which a full cache is renewed again. It grows while the code does not fit. */
    private const FIRST_PAUSE = 60;

    /** @var ?Closure(string): void in a worker, tells the supervisor what is wrong with the cache */
    public static ?Closure $report = null;

    /** Counts the caches. A worker has the number that it was forked under. */
    private int $generation = 0;

    private bool $isSeparate = false;
    private string $trouble = '';
    private float $since = 0.0;
    private float $pause = 0.0;
    private ?\Fiber $timer = null;

    public function __construct(
        private readonly ErrorLog $log,
    ) {}

    /** For a worker that has pages. Call it now and then. */
    public static function check(): void
    {
        $trouble = cache_trouble();
        if ($trouble !== null && self::$report !== null) {
            (self::$report)($trouble);
        }
    }

    /** Runs the supervisor, with a cache of its own apart from the workers'. */
    public function supervise(Supervisor $supervisor, Supervision $supervision, int $workers): void
    {
        $supervision->onFork = self::enter(...);
        $supervision->onReplacing = $this->renew(...);
        $supervision->onNoneReplaced = $this->revert(...);
        $supervision->onNews = fn(string $news) => $this->note($supervisor, $news);
        // A worker that loads one of the program's own files again must get it as it is then.
        $library = \dirname(__DIR__, 3) . '/';
        $own = array_filter(get_included_files(), static fn(string $file): bool => !str_starts_with($file, $library));
        $this->isSeparate = cache_separate($own);
        $this->since = microtime(true);
        try {
            phasync::run(function () use ($supervisor, $workers): void {
                try {
                    $supervisor->run($workers);
                } finally {
                    $this->stopTimer();
                }
            });
        } finally {
            cache_release();
        }
    }

    /** @param Closure(float): void $stopWithin has the worker stop, and gives its requests so many seconds */
    public function joinWorker(WorkerSide $side, Closure $stopWithin): void
    {
        self::$report = fn(string $trouble) => $side->tell("{$this->generation} {$trouble}");
        // Pages get as long as they do before OPcache kills the processes of PHP-FPM that hold a restart up.
        $seconds = (int) ini_get('opcache.force_restart_timeout');
        $side->onReplaced = static fn() => $stopWithin($seconds > 0 ? $seconds : 1e9);
    }

    private static function enter(): void
    {
        // @mago-expect lint:no-eval The call must return to code that is in no cache, and so is never the JIT's.
        eval('phasync\ext\cache_enter();');
    }

    private function note(Supervisor $supervisor, string $news): void
    {
        [$generation, $trouble] = Text::split($news, ' ');
        if ((int) $generation !== $this->generation || $trouble === $this->trouble || $this->trouble === 'reset') {
            return;
        }
        $this->trouble = $trouble;
        $this->stopTimer();
        $wait = $trouble === 'full' ? $this->since + $this->pause - microtime(true) : 0.0;
        if (!$this->isSeparate) {
            $this->refuse();
        } elseif ($wait <= 0) {
            $this->pause = $trouble === 'full' ? self::FIRST_PAUSE : $this->pause;
            $supervisor->renew();
        } else {
            $this->log->write(
                'OPcache is full again, and will be renewed in '
                . ceil($wait)
                . ' s. '
                . 'Raise opcache.memory_consumption or opcache.max_accelerated_files',
            );
            $this->timer = phasync::go(function () use ($supervisor, $wait): void {
                phasync::sleep($wait);
                $this->pause *= 4;
                $supervisor->renew();
            });
        }
    }

    /** For a server that cannot give its pages a new cache. */
    public function refuse(): void
    {
        $this->log->write(
            'OPcache is full or has been reset, and only a restart of this server renews it. '
            . 'A server with workers and the default opcache.preferred_memory_model does that by itself',
        );
    }

    /** Has the workers that start from now on begin with an empty cache. */
    private function renew(): void
    {
        try {
            cache_renew();
        } catch (\RuntimeException $error) {
            throw new ProcessException($error->getMessage());
        }
        if ($this->trouble !== '') {
            $this->log->write(
                $this->trouble === 'reset'
                    ? 'OPcache is renewed after opcache_reset()'
                    : 'OPcache was full, and is renewed',
            );
        }
        $this->stopTimer();
        [$this->trouble, $this->since] = ['', microtime(true)];
        ++$this->generation;
    }

    /** For when no worker has started with the new cache. */
    private function revert(): void
    {
        cache_revert();
        --$this->generation;
    }

    private function stopTimer(): void
    {
        if ($this->timer !== null) {
            phasync::cancel($this->timer);
            $this->timer = null;
        }
    }
}
