<?php

declare(strict_types=1);

namespace phasync;

use Closure;
use phasync\Internal\Core\Argument;
use phasync\Internal\Loop;
use phasync\Internal\Process\Child;
use phasync\Internal\Process\Supervision;
use phasync\Internal\Process\Supervisor;
use phasync\Internal\Process\WorkerSide;

/** A process for each core, each with a loop of its own. */
final class Workers
{
    /**
     * Forks $count workers, each of which runs $main($index) in its own run(), and returns when none is left.
     *
     * One that dies is restarted; one whose $main returns is done. SIGTERM and SIGINT cancel each $main, and
     * give the coroutines that it started $drain seconds. SIGHUP replaces the workers one by one.
     *
     * @param Closure(int): mixed $main
     */
    public static function run(int $count, Closure $main, ?float $drain = 10.0): void
    {
        if ($count < 1) {
            throw new \ValueError('Argument $count must be 1 or more');
        }
        $supervision = new Supervision(Argument::seconds($drain ?? PHP_FLOAT_MAX, 'drain'));
        Child::requireSupport('phasync\Workers::run()');
        Loop::$current->run(static fn() => (new Supervisor(Loop::$current, $main, $supervision))->run($count));
    }

    /** The number of the worker that this code runs in, from 0, also under `phasync serve` and `phasync run`. Null in no worker. */
    public static function index(): ?int
    {
        return WorkerSide::$index;
    }
}
