<?php

declare(strict_types=1);

use phasync\EventLoop;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Driver\Dump;
use phasync\Internal\Flow\Mapped;
use phasync\Internal\Flow\Race;
use phasync\Internal\Flow\Retry;
use phasync\Internal\Inspect\Stats;
use phasync\Internal\Loop;
use phasync\Internal\Process\Fork;
use phasync\Internal\Promises\Promises;
use phasync\Internal\Spawner;
use phasync\Internal\Sync\Channel;
use phasync\Internal\Sync\Select;
use phasync\ReadChannel;
use phasync\Task;
use phasync\WaitGroup;
use phasync\WriteChannel;

/**
 * The library's entry points. Timeouts are seconds, or null for none; one that runs out throws phasync\TimeoutException.
 *
 * @psalm-import-type Node from \phasync\Internal\Driver\Tree
 * @mago-expect lint:class-name
 * @mago-expect lint:too-many-methods
 */
#[LoopCode]
final class phasync extends Spawner
{
    public const READABLE = 1;
    public const WRITABLE = 2;

    private static ?EventLoop $loop = null;

    /**
     * Runs $fn as a coroutine, and returns its result once it and all that it started have ended.
     *
     * @template T
     * @param Closure(mixed...): T $fn
     * @param array<array-key, mixed> $args
     * @return T
     */
    public static function run(Closure $fn, array $args = [], ?float $timeout = null): mixed
    {
        /** @var T */
        return Loop::$current->run($fn, $args, Argument::timeout($timeout));
    }

    /**
     * Like a nested run(), in a new scope: preemption switches only between scopes. $name shows in dumps, logs and timeouts.
     *
     * @template T
     * @param Closure(): T $fn
     * @return T
     */
    public static function scope(Closure $fn, ?string $name = null): mixed
    {
        /** @var T */
        return Loop::$current->scope($fn, null, $name);
    }

    /** This scope's value for $key: made on first use, and released when the scope ends. Null if there is none and no $make. */
    public static function local(object|string $key, ?Closure $make = null): mixed
    {
        return Loop::$current->local($key, $make);
    }

    /**
     * Runs $g at once, up to its first yield, as a coroutine with no stack of its own.
     *
     * @template T
     * @param Generator<mixed, mixed, mixed, T> $g
     * @return Task<T>
     */
    public static function task(Generator $g): Task
    {
        return Loop::$current->tasks->start($g);
    }

    /**
     * The result or the exception of a coroutine, a task, or a promise: any object with then().
     *
     * @template T
     * @template P of object
     * @param Fiber<mixed, mixed, T, mixed>|Task<T>|P $c
     * @return T
     */
    public static function await(object $c, ?float $timeout = PHP_FLOAT_MAX): mixed
    {
        /** @var T */
        return $c instanceof Fiber || $c instanceof Task
            ? Loop::$current->handles->await($c, Argument::timeout($timeout))
            : Promises::await($c, Argument::timeout($timeout));
    }

    /**
     * Runs the closures at once, and returns their results under their keys. The first failure cancels the rest.
     *
     * @template K of array-key
     * @template T
     * @param iterable<K, Closure(): T> $closures
     * @return array<K, T>
     */
    public static function all(iterable $closures): array
    {
        return Race::all($closures);
    }

    /**
     * The result of the first closure that succeeds; the rest are cancelled. If all fail, throws the first failure.
     *
     * @template T
     * @param iterable<mixed, Closure(): T> $closures
     * @return T
     */
    public static function any(iterable $closures): mixed
    {
        /** @var T */
        return Race::any($closures);
    }

    /**
     * $fn($item) for each item, under its key, with up to $concurrency under way. Leaving the `foreach` cancels those.
     * The results come in the order of the items, or as they are ready if $ordered is false.
     *
     * @template K
     * @template V
     * @template T
     * @param iterable<K, V> $items
     * @param Closure(V): T $fn
     * @return iterable<K, T>
     * @mago-expect lint:no-boolean-flag-parameter
     */
    public static function map(iterable $items, Closure $fn, int $concurrency = 16, bool $ordered = true): iterable
    {
        /** @var iterable<K, T> */
        return new Mapped($items, $fn, $concurrency, $ordered);
    }

    /**
     * Calls $fn until it returns, $attempts times at most. The pause starts near $delay seconds, and doubles.
     *
     * @template T
     * @param Closure(): T $fn
     * @param ?Closure(Throwable): bool $when whether to try again after this. A cancellation is never retried
     * @return T
     */
    public static function retry(Closure $fn, int $attempts = 3, float $delay = 0.1, ?Closure $when = null): mixed
    {
        /** @var T */
        return Retry::call($fn, $attempts, $delay, $when);
    }

    /** Makes the current wait of $c, and each later one, throw phasync\CancelledException. */
    public static function cancel(Fiber|Task $c): void
    {
        Loop::$current->cancel($c);
    }

    /**
     * Runs $fn, and holds cancellation back until it returns.
     *
     * @template T
     * @param Closure(): T $fn
     * @return T
     */
    public static function shield(Closure $fn): mixed
    {
        /** @var T */
        return Loop::$current->shield($fn);
    }

    /** Lets the others run for $seconds. With 0, goes to the back of the ready queue. */
    public static function sleep(float $seconds = 0): void
    {
        if ($seconds === 0.0) {
            Loop::$core->yield();
            return;
        }
        Loop::$current->sleep(Argument::seconds($seconds, 'seconds'));
        if (Loop::$afterSleep !== null) {
            (Loop::$afterSleep)();
        }
    }

    /** Goes to the back of the ready queue. */
    public static function yield(): void
    {
        Loop::$core->yield();
    }

    /**
     * Waits until $stream has data, is at its end, has failed or is closed.
     *
     * @param resource $stream
     * @return resource $stream
     */
    public static function readable(mixed $stream, ?float $timeout = null): mixed
    {
        Loop::$current->io->await($stream, self::READABLE, $timeout);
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
        Loop::$current->io->await($stream, self::WRITABLE, $timeout);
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
        return Loop::$current->io->await($stream, $mode, $timeout);
    }

    /** Waits for raiseFlag($flag). If $flag is freed first, throws phasync\CancelledException. */
    public static function awaitFlag(object $flag, ?float $timeout = PHP_FLOAT_MAX): void
    {
        $flags = Loop::$current->flags;
        $waiters = $flags->waitersOf($flag);
        unset($flag); // The wait must not keep the flag alive.
        $flags->await($waiters, Argument::timeout($timeout));
    }

    /** Wakes every waiter of $flag, and returns how many there were. */
    public static function raiseFlag(object $flag): int
    {
        return Loop::$current->flags->raise($flag);
    }

    /**
     * Makes a channel that holds up to $bufferSize messages which no reader has taken yet.
     *
     * @param-out ReadChannel $read
     * @param-out WriteChannel $write
     */
    public static function channel(mixed &$read, mixed &$write, int $bufferSize = 0): void
    {
        $channel = new Channel(Loop::$core, $bufferSize);
        $read = new ReadChannel($channel);
        $write = new WriteChannel($channel);
    }

    /**
     * The first that is ready of: coroutines, tasks, ends of channels, streams to read.
     *
     * @param array<array-key, mixed> $waitables
     */
    public static function select(array $waitables, ?float $timeout = PHP_FLOAT_MAX): mixed
    {
        $timeout = Argument::timeout($timeout);
        return (new Select(Loop::$core, Loop::$current->io, Loop::$current->handles, $waitables))->first($timeout);
    }

    /** A new one, with no work counted. */
    public static function waitGroup(): WaitGroup
    {
        return new WaitGroup();
    }

    /** Waits for one of $signals, and returns it. */
    public static function signal(int ...$signals): int
    {
        return Loop::$current->signals->await(array_values(array_unique($signals)));
    }

    /**
     * Runs $fn in a child process, on another core, and returns its result or throws its exception.
     *
     * @template T
     * @param Closure(mixed...): T $fn
     * @return T
     */
    public static function fork(Closure $fn, mixed ...$args): mixed
    {
        /** @var T */
        return Fork::call(Loop::$current, $fn, $args);
    }

    /** The tree of scopes, and each coroutine and task in them: what it waits for, since when, and its stack. */
    public static function dump(): string
    {
        return Dump::of(self::inspect());
    }

    /**
     * What dump() shows, as arrays. Null outside any run().
     *
     * @return ?Node
     */
    public static function inspect(): ?array
    {
        $root = Loop::$current->roots->active;
        return $root === null ? null : Loop::$current->tree->of($root);
    }

    /**
     * Counters and gauges of the loop. For a minute after this call, each turn of a coroutine is timed.
     *
     * @return array<string, mixed>
     */
    public static function stats(): array
    {
        return Stats::ofLoop(Loop::$current) + ['scopes' => Stats::ofScopes(Loop::$current, 60.0)];
    }

    /** For code that brings its own way of waiting. */
    public static function getLoop(): EventLoop
    {
        return self::$loop ??= new EventLoop();
    }
}
