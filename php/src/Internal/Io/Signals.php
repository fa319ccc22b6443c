<?php

declare(strict_types=1);

namespace phasync\Internal\Io;

use phasync\ext\LoopCode;
use phasync\ext\Poller;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Structure\Deferred;

/**
 * Waits for signals, beside the program's own pcntl_signal() handlers.
 *
 * @internal
 */
#[LoopCode]
final class Signals
{
    /** Without the extension, a signal that comes just before the loop blocks is seen this many seconds later. */
    private const MAX_BLOCK_SECONDS = 0.5;

    /** @var array<int, array{waiters: WaitQueue, handler: \Closure, previous: callable|int}> */
    private array $caught = [];

    /** @var array<int, WaitQueue> by signal: those that have come and are not yet delivered */
    private array $pending = [];

    public function __construct(
        private readonly Core $core,
        private readonly Io $io,
        private readonly Deferred $deferred,
    ) {}

    /** @param list<int> $signals */
    public function await(array $signals): int
    {
        if (!\function_exists('pcntl_signal')) {
            throw new \LogicException('phasync::signal() needs the pcntl extension');
        }
        if ($signals === []) {
            throw new \ValueError('Name at least one signal, such as SIGTERM');
        }
        foreach ($signals as $signal) {
            self::requireCatchable($signal);
        }
        $caller = $this->core->caller();
        $joined = [];
        try {
            foreach ($signals as $signal) {
                $waiters = $this->catch($signal);
                $joined[] = [$waiters, $waiters->join($caller)];
            }
            /** @var int */
            return $this->core->block(Wait::SIGNAL);
        } finally {
            foreach ($joined as [$waiters, $ticket]) {
                $waiters->leave($ticket);
            }
        }
    }

    /** The queue that $signal wakes. It is caught for as long as somebody waits there. */
    public function waitersOf(int $signal): WaitQueue
    {
        self::requireCatchable($signal);
        return $this->catch($signal);
    }

    /** @return float how many seconds the loop may block */
    public function beforeBlocking(): float
    {
        if ($this->caught === []) {
            return PHP_FLOAT_MAX;
        }
        $this->releaseUnused();
        return $this->io->poller() instanceof Poller ? PHP_FLOAT_MAX : self::MAX_BLOCK_SECONDS;
    }

    /** Returns true if a signal could run PHP code, which could wake a coroutine. */
    public function canWake(): bool
    {
        if (!\function_exists('pcntl_signal_get_handler')) {
            return false;
        }
        foreach (range(1, 31) as $signal) {
            if (!\is_int(self::handlerOf($signal))) {
                return true;
            }
        }
        return $this->caught !== [];
    }

    /** Gives back each signal that nobody waits for. Not done at once, so that a loop of waits has no gap. */
    public function releaseUnused(): void
    {
        foreach ($this->caught as $signal => $entry) {
            if ($entry['waiters']->first() !== null) {
                $this->catch($signal); // The program may have put a handler of its own in our place.
                continue;
            }
            unset($this->caught[$signal]);
            if (self::handlerOf($signal) === $entry['handler'] || $signal > 32) {
                pcntl_signal($signal, $entry['previous']);
            }
        }
    }

    private static function requireCatchable(int $signal): void
    {
        if ($signal < 1 || $signal > 64 || \in_array($signal, [SIGKILL, SIGSTOP, 32, 33], strict: true)) {
            throw new \ValueError("Signal {$signal} cannot be caught: name one such as SIGTERM");
        }
    }

    private function catch(int $signal): WaitQueue
    {
        $entry = $this->caught[$signal] ?? null;
        $previous = self::handlerOf($signal);
        if ($entry !== null && ($previous === $entry['handler'] || $signal > 32)) {
            return $entry['waiters'];
        }
        if ($previous === SIG_DFL && self::isIgnored($signal)) {
            $previous = SIG_IGN;
        }
        $waiters = $entry['waiters'] ?? new WaitQueue($this->core);
        $handler = function (int $signal, mixed $info) use ($waiters, $previous): void {
            // Deferred, since an asynchronous handler can run before the waiter has blocked.
            $this->pending[$signal] = $waiters;
            $this->deferred->actions[self::class] = $this->deliver(...);
            if (!\is_int($previous)) {
                $previous($signal, $info);
            }
        };
        pcntl_signal($signal, $handler);
        $poller = $this->io->poller();
        if ($poller instanceof Poller) {
            $poller->wakeOnSignal($signal);
        }
        $this->caught[$signal] = ['waiters' => $waiters, 'handler' => $handler, 'previous' => $previous];
        return $waiters;
    }

    /** Delivers one signal a round, so that a coroutine which waits for several in a loop gets each. */
    private function deliver(): void
    {
        foreach ($this->pending as $signal => $waiters) {
            unset($this->pending[$signal]);
            if ($waiters->wakeAll($signal) > 0) {
                $this->deferred->actions[self::class] = $this->deliver(...);
                return;
            }
        }
    }

    /** pcntl knows only what it has set itself. PHP ignores SIGPIPE as it starts. */
    private static function isIgnored(int $signal): bool
    {
        return \extension_loaded('phasync') ? \phasync\ext\ignores_signal($signal) : $signal === SIGPIPE;
    }

    private static function handlerOf(int $signal): callable|int
    {
        try {
            /** @var callable|int $handler */
            $handler = pcntl_signal_get_handler($signal);
            return $handler instanceof GuardedHandler ? $handler->handler : $handler;
        } catch (\ValueError) {
            return SIG_DFL; // PHP 8.2 does not tell the handler of a real-time signal.
        }
    }
}
