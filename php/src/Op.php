<?php

declare(strict_types=1);

namespace phasync;

use Fiber;
use Generator;
use phasync\Internal\Core\Argument;

/** What a task asks of the loop, by yielding it. */
final class Op
{
    /** @internal */
    public const READABLE = 1;
    /** @internal */
    public const WRITABLE = 2;
    /** @internal */
    public const ACCEPT = 3;
    /** @internal */
    public const SLEEP = 4;
    /** @internal */
    public const AWAIT = 5;
    /** @internal */
    public const SPAWN = 6;
    /** @internal */
    public const CANCEL = 7;

    /** Many tasks that sleep equally long share one Op. */
    private static ?self $lastSleep = null;

    private function __construct(
        /** @internal */
        public readonly int $kind,
        /** @internal */
        public readonly mixed $subject,
        /** @internal */
        public readonly ?float $seconds = null,
    ) {}

    /** Evaluates to the stream, once it is readable. */
    public static function readable(mixed $stream, ?float $timeout = null): self
    {
        return new self(self::READABLE, Argument::stream($stream), Argument::timeout($timeout));
    }

    /** Evaluates to the stream, once it is writable. */
    public static function writable(mixed $stream, ?float $timeout = null): self
    {
        return new self(self::WRITABLE, Argument::stream($stream), Argument::timeout($timeout));
    }

    /** Evaluates to the next connection, non-blocking. */
    public static function accept(mixed $server, ?float $timeout = null): self
    {
        $server = Argument::stream($server, 'server');
        return new self(self::ACCEPT, $server, Argument::timeout($timeout));
    }

    /** Evaluates to null, after $seconds. */
    public static function sleep(float $seconds): self
    {
        if (self::$lastSleep === null || self::$lastSleep->seconds !== $seconds) {
            self::$lastSleep = new self(self::SLEEP, null, Argument::seconds($seconds, 'seconds'));
        }
        return self::$lastSleep;
    }

    /** Evaluates to the result of a coroutine or task, or throws its exception. */
    public static function await(Fiber|Task $fiberOrTask, ?float $timeout = null): self
    {
        return new self(self::AWAIT, $fiberOrTask, Argument::timeout($timeout));
    }

    /** Evaluates to a new Task, which starts from the ready queue. */
    public static function spawn(Generator $generator): self
    {
        return new self(self::SPAWN, $generator);
    }

    /** Cancels a task or coroutine, by default the task that yields this. */
    public static function cancel(Fiber|Task|null $task = null): self
    {
        return new self(self::CANCEL, $task);
    }
}
