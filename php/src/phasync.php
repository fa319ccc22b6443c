<?php

declare(strict_types=1);

use phasync\EventLoop;
use phasync\Internal\Argument;
use phasync\Internal\Channel;
use phasync\Internal\Dump;
use phasync\Internal\Fork;
use phasync\Internal\Handback;
use phasync\Internal\Runs;
use phasync\Internal\Scheduler;
use phasync\Internal\Select;
use phasync\ReadChannel;
use phasync\Task;
use phasync\WaitGroup;
use phasync\WriteChannel;

/**
 * The library's entry points. Timeouts are seconds; one that runs out throws phasync\TimeoutException.
 *
 * @mago-expect lint:class-name
 * @mago-expect lint:too-many-methods
 */
final class phasync
{
    public const READABLE = 1;
    public const WRITABLE = 2;

    private static ?EventLoop $loop = null;

    /**
     * Runs $fn as a coroutine, and returns its result once it and all that it started have ended.
     *
     * @param array<array-key, mixed> $args
     */
    public static function run(Closure $fn, array $args = [], ?float $timeout = null): mixed
    {
        return Runs::run($fn, $args, Argument::seconds($timeout ?? PHP_FLOAT_MAX));
    }

    /** Like a nested run(), in a new scope: preemption switches only between scopes. */
    public static function scope(Closure $fn): mixed
    {
        return Runs::scope($fn);
    }

    /**
     * Runs $fn at once, up to its first suspension, then returns to the caller.
     *
     * @param array<array-key, mixed> $args
     */
    public static function go(Closure $fn, array $args = []): Fiber
    {
        return Scheduler::$instance->lifecycle->go($fn, $args);
    }

    /** Runs $g at once, up to its first yield, as a coroutine with no stack of its own. */
    public static function task(Generator $g): Task
    {
        return Scheduler::$instance->tasks->start($g);
    }

    /** The result of a coroutine or task, or its exception. */
    public static function await(Fiber|Task $c, float $timeout = PHP_FLOAT_MAX): mixed
    {
        return Scheduler::$instance->lifecycle->await($c, Argument::seconds($timeout));
    }

    /** Makes the current wait of $c, and each later one, throw phasync\CancelledException. */
    public static function cancel(Fiber|Task $c): void
    {
        $lifecycle = Scheduler::$instance->lifecycle;
        $lifecycle->cancel($lifecycle->find($c));
    }

    /** Runs $fn, and holds cancellation back until it returns. */
    public static function shield(Closure $fn): mixed
    {
        return Scheduler::$instance->shields->run(Scheduler::$instance->current, $fn);
    }

    /** With 0, goes to the back of the ready queue. */
    public static function sleep(float $seconds = 0): void
    {
        $scheduler = Scheduler::$instance;
        if ($seconds !== 0.0) {
            $scheduler->sleep(Argument::seconds($seconds, 'seconds'));
            return;
        }
        // Scheduler::caller() and requeue(), inlined.
        $caller = $scheduler->current;
        if ($caller === null || $caller->fiber !== Fiber::getCurrent() || $caller->cancellation) {
            $caller = $scheduler->caller();
        }
        $scheduler->ring[$scheduler->tail++ & $scheduler->mask] = $caller;
        try {
            Fiber::suspend(Handback::Parked);
        } catch (FiberError $error) {
            $scheduler->ring[--$scheduler->tail & $scheduler->mask] = null;
            throw $error;
        }
        if ($caller->cancellation) {
            $scheduler->caller(); // Throws, unless it is shielded.
        }
    }

    /** Goes to the back of the ready queue. */
    public static function yield(): void
    {
        self::sleep(0.0);
    }

    /**
     * Waits until $stream has data, is at its end, has failed or is closed.
     *
     * @param resource $stream
     * @return resource $stream
     */
    public static function readable(mixed $stream, ?float $timeout = null): mixed
    {
        Scheduler::$instance->io->await($stream, self::READABLE, $timeout);
        return $stream;
    }

    /**
     * Waits until $stream takes data, has failed or is closed.
     *
     * @param resource $stream
     * @return resource $stream
     */
    public static function writable(mixed $stream, ?float $timeout = null): mixed
    {
        Scheduler::$instance->io->await($stream, self::WRITABLE, $timeout);
        return $stream;
    }

    /**
     * Waits for any direction of $mode, and returns those that are ready.
     *
     * @param resource $stream
     */
    public static function stream(
        mixed $stream,
        int $mode = self::READABLE | self::WRITABLE,
        ?float $timeout = null,
    ): int {
        if ($mode < self::READABLE || $mode > (self::READABLE | self::WRITABLE)) {
            throw new ValueError('Argument $mode must be phasync::READABLE, phasync::WRITABLE or both');
        }
        return Scheduler::$instance->io->await($stream, $mode, $timeout);
    }

    /** Waits for raiseFlag($flag). If $flag is freed first, throws phasync\CancelledException. */
    public static function awaitFlag(object $flag, float $timeout = PHP_FLOAT_MAX): void
    {
        $flags = Scheduler::$instance->flags;
        $waiters = $flags->waitersOf($flag);
        unset($flag); // The wait must not keep the flag alive.
        $flags->await($waiters, Argument::seconds($timeout));
    }

    /** Wakes every waiter of $flag, and returns how many there were. */
    public static function raiseFlag(object $flag): int
    {
        return Scheduler::$instance->flags->raise($flag);
    }

    /**
     * Makes a channel that holds up to $bufferSize messages which no reader has taken yet.
     *
     * @param-out ReadChannel $read
     * @param-out WriteChannel $write
     */
    public static function channel(mixed &$read, mixed &$write, int $bufferSize = 0): void
    {
        $channel = new Channel($bufferSize);
        $read = new ReadChannel($channel);
        $write = new WriteChannel($channel);
    }

    /**
     * The first that is ready of: coroutines, tasks, read ends of channels, streams to read.
     *
     * @param array<array-key, mixed> $waitables
     */
    public static function select(array $waitables, float $timeout = PHP_FLOAT_MAX): mixed
    {
        return Select::first($waitables, Argument::seconds($timeout));
    }

    public static function waitGroup(): WaitGroup
    {
        return new WaitGroup();
    }

    /** Waits for one of $signals, and returns it. */
    public static function signal(int ...$signals): int
    {
        return Scheduler::$instance->signals->await(array_values(array_unique($signals)));
    }

    /** Runs $fn in a child process, on another core, and returns its result or throws its exception. */
    public static function fork(Closure $fn, mixed ...$args): mixed
    {
        return Fork::call($fn, $args);
    }

    /** Every coroutine and task: what it waits for, since when, and where. */
    public static function dump(): string
    {
        return Dump::of(Scheduler::$instance);
    }

    public static function getLoop(): EventLoop
    {
        return self::$loop ??= new EventLoop();
    }
}
