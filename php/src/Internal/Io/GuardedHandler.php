<?php

declare(strict_types=1);

namespace phasync\Internal\Io;

use Closure;
use phasync\ext\LoopCode;
use Throwable;

/**
 * An asynchronous signal handler can run between any two steps of the loop's bookkeeping, and an exception there
 * would lose a wake-up. The extension takes such an exception away by itself. Without it, this wraps each handler.
 *
 * @internal
 */
#[LoopCode]
final class GuardedHandler
{
    /**
     * @param callable $handler
     * @param Closure(Throwable): void $divert
     */
    private function __construct(
        public readonly mixed $handler,
        private readonly Closure $divert,
    ) {}

    /** @param Closure(Throwable): void $divert gets what a handler throws into the library's code */
    public static function wrapAll(Closure $divert): void
    {
        for ($signal = 1; $signal < 32; ++$signal) {
            /** @var callable|int $handler */
            $handler = pcntl_signal_get_handler($signal);
            if (!\is_int($handler) && !$handler instanceof self) {
                self::install($signal, new self($handler, $divert));
            }
        }
    }

    public static function unwrapAll(): void
    {
        for ($signal = 1; $signal < 32; ++$signal) {
            /** @var callable|int $handler */
            $handler = pcntl_signal_get_handler($signal);
            if ($handler instanceof self) {
                self::install($signal, $handler->handler);
            }
        }
    }

    public function __invoke(int $signal, mixed $info): void
    {
        try {
            ($this->handler)($signal, $info);
        } catch (Throwable $error) {
            /** @var list<array{file?: string}> $frames */
            $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 2);
            $interrupted = $frames[0]['file'] ?? $frames[1]['file'] ?? '';
            if (!str_starts_with($interrupted, \dirname(__DIR__, 2) . '/')) {
                throw $error;
            }
            ($this->divert)($error);
        }
    }

    /** pcntl_signal() unblocks its signal. */
    private static function install(int $signal, callable $handler): void
    {
        $blocked = [];
        pcntl_sigprocmask(SIG_BLOCK, [$signal], $blocked);
        pcntl_signal($signal, $handler);
        pcntl_sigprocmask(SIG_SETMASK, $blocked, $blocked);
    }
}
