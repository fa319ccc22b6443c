<?php

declare(strict_types=1);

namespace phasync\Console;

use phasync;
use phasync\Console\Supervision\Jobs;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Opcache;
use phasync\Http\Internal\Process;
use phasync\Http\Internal\Requirements;
use phasync\Internal\Loop;
use phasync\Internal\Process\Child;
use phasync\Internal\Process\Supervision;
use phasync\Internal\Process\Supervisor;
use phasync\Internal\Process\WorkerSide;

/**
 * `phasync run`: supervises the workers, each of which runs its share of the copies of a script.
 *
 * @internal
 */
final class RunCommand
{
    private const USAGE = <<<'TEXT'
        Usage: phasync run [FLAG...] SCRIPT [ARGUMENT...]

        Runs copies of an unchanged command-line script in one process, and starts each again when it ends.
        SIGTERM is passed to each copy, and waits for them. SIGHUP replaces them.


        TEXT;

    /** The copies share OPcache, and one that starts must find the code that a new process would. */
    private const FRESH_CODE = ['opcache.validate_timestamps' => '1', 'opcache.revalidate_freq' => '0'];

    private readonly ErrorLog $log;
    private readonly Opcache $opcache;

    private function __construct(
        private readonly RunOptions $options,
        private readonly Script $script,
        private readonly ?User $user,
    ) {
        $this->log = new ErrorLog(null, false);
        $this->opcache = new Opcache($this->log);
    }

    /** @param list<string> $words what follows `run` */
    public static function main(array $words): int
    {
        if (\in_array($words[0] ?? '--help', ['--help', '-h'], true)) {
            echo self::USAGE, RunOptions::help();
            return $words === [] ? 2 : 0;
        }
        [$options, $script] = RunOptions::parse($words);
        $settings = [];
        foreach (self::FRESH_CODE as $name => $value) {
            if (ini_get($name) !== $value) {
                $settings[] = "{$name}={$value}";
            }
        }
        Process::prepare($script->words[0], $settings);
        Requirements::extension();
        Child::requireSupport('phasync run');
        $command = new self($options, $script, $options->user === null ? null : new User($options->user));
        phasync::run($command->supervise(...));
        return 0;
    }

    private function supervise(): void
    {
        $supervision = new Supervision($this->options->drain);
        $supervision->isAnnounced = true;
        $supervision->log = $this->log->write(...);
        $supervisor = new Supervisor(Loop::$current, $this->work(...), $supervision);
        $signals = phasync::go(static function () use ($supervisor): never {
            while (true) {
                $signal = Copies::awaitSignal();
                if ($signal === SIGQUIT) {
                    $supervisor->stop();
                } else {
                    $supervisor->signal($signal);
                }
            }
        });
        $parent = (int) getenv(Jobs::PARENT);
        putenv(Jobs::PARENT);
        $orphaned = phasync::go(static function () use ($supervisor, $parent): void {
            while ($parent !== 0 && \function_exists('posix_getppid')) {
                phasync::sleep(0.5);
                if (posix_getppid() !== $parent) {
                    $supervisor->stop();
                }
            }
        });
        try {
            $this->opcache->supervise($supervisor, $supervision, $this->options->workers);
        } finally {
            phasync::cancel($signals);
            phasync::cancel($orphaned);
        }
    }

    private function work(int $index, WorkerSide $side): void
    {
        $copies = new Copies($this->script, $this->log);
        $this->opcache->joinWorker($side, $copies->stop(...));
        $this->user?->become();
        $this->user?->requireReadable($this->script->words[0]);
        $isOwn = fn(int $number): bool => (($number - 1) % $this->options->workers) === $index;
        $copies->run(array_filter(range(1, $this->options->copies), $isOwn), $side);
    }
}
