<?php

declare(strict_types=1);

namespace phasync\Console\Supervision;

use phasync;
use phasync\Console\RunOptions;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Process;

/**
 * `serve --job`: a `phasync run` beside the server for each. It is a process of its own, since its PHP is the command line's.
 *
 * @internal
 */
final class Jobs
{
    /** With this variable, `phasync run` stops when the process of that id is no longer its parent. */
    public const PARENT = 'PHASYNC_PARENT';

    /** Seconds between looks at the processes, and before one that has ended is started again. */
    private const INTERVAL = 0.1;
    private const PAUSE = 0.5;

    /** @var array<string, list<string>> the words of each, by its text */
    private array $commands = [];
    /** @var array<string, resource> */
    private array $processes = [];
    private bool $isStopping = false;

    /**
     * Throws for a script that is not there.
     *
     * @param array<string> $jobs each is what follows `phasync run`
     */
    public function __construct(
        array $jobs,
        ?string $user,
        private readonly string $project,
        private readonly ErrorLog $log,
    ) {
        foreach ($jobs as $job) {
            $words = [...($user === null ? [] : ['--user', $user]), ...self::split($job)];
            try {
                RunOptions::parse($words);
            } catch (\ValueError $error) {
                throw new \ValueError("--job '{$job}': {$error->getMessage()}");
            }
            if (isset($this->commands[$job])) {
                throw new \ValueError("--job names '{$job}' twice. For two copies, say --job '--copies 2 {$job}'");
            }
            $this->commands[$job] = [...Process::php(), \dirname(__DIR__, 3) . '/bin/phasync', 'run', ...$words];
        }
    }

    public function start(): void
    {
        foreach (array_keys($this->commands) as $job) {
            phasync::go($this->keepRunning(...), [$job]);
        }
    }

    public function reload(): void
    {
        $this->signal(SIGHUP);
    }

    /** Lets each finish the work in hand, and does not wait. */
    public function stop(): void
    {
        $this->isStopping = true;
        if ($this->processes !== []) {
            $this->signal(SIGTERM);
        }
    }

    /** Stops them, and waits. */
    public function finish(): void
    {
        $this->stop();
        while (array_filter($this->processes, self::isRunning(...)) !== []) {
            phasync::shield(static fn() => phasync::sleep(self::INTERVAL));
        }
    }

    /** @return list<string> as a shell would split it, with nothing expanded */
    private static function split(string $text): array
    {
        $words = [];
        preg_match_all('/(?:"[^"]*"|\'[^\']*\'|\S)+/', $text, $words);
        return array_values(array_map(
            static fn(string $word): string => (string) preg_replace('/"([^"]*)"|\'([^\']*)\'/', '$1$2', $word),
            $words[0],
        ));
    }

    /** @param resource $process */
    private static function isRunning(mixed $process): bool
    {
        return proc_get_status($process)['running'];
    }

    private function signal(int $signal): void
    {
        foreach (array_filter($this->processes, self::isRunning(...)) as $process) {
            proc_terminate($process, $signal);
        }
    }

    private function keepRunning(string $job): void
    {
        $environment = [self::PARENT => (string) getmypid(), 'PHASYNC_PROJECT' => $this->project] + getenv();
        for ($isFirst = true; !$this->isStopping; $isFirst = false) {
            if (!$isFirst) {
                $this->log->write("The job '{$job}' has ended, and is started again");
            }
            $pipes = [];
            $process = proc_open(
                $this->commands[$job],
                [['file', '/dev/null', 'r']],
                $pipes,
                Process::absolute('.') . '/',
                $environment,
            );
            if ($process !== false) {
                $this->processes[$job] = $process;
            }
            $this->awaitEnd($process);
        }
    }

    /** @param resource|false $process */
    private function awaitEnd(mixed $process): void
    {
        while ($process !== false && self::isRunning($process)) {
            phasync::sleep(self::INTERVAL);
        }
        // A terminal's SIGINT reaches the job and the server together.
        phasync::sleep(self::PAUSE);
    }
}
