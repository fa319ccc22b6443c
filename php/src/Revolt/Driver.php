<?php

declare(strict_types=1);

namespace phasync\Revolt;

use Closure;
use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;
use phasync\Revolt\Internal\Callback;
use phasync\Revolt\Internal\Pump;
use phasync\Revolt\Internal\Runner;
use phasync\Revolt\Internal\Suspension;
use Revolt\EventLoop;
use Revolt\EventLoop\CallbackType;
use WeakMap;
use WeakReference;

/**
 * Revolt's event loop on phasync's: by itself, or inside phasync::run() beside coroutines.
 *
 * @mago-expect lint:too-many-methods
 */
#[LoopCode]
final class Driver implements EventLoop\Driver
{
    private Pump $pump;

    /** @var list<Pump> those of a parent process. Kept, since a destructor could end the parent's sessions */
    private array $inherited = [];

    /** @var WeakMap<object, WeakReference<Suspension>> by Fiber, and under this object for the main program */
    private WeakMap $suspensions;

    private int $lastId = 0;

    public function __construct()
    {
        $this->pump = new Pump(Loop::$current);
        $this->suspensions = new WeakMap();
        // A process that is out of descriptors cannot open a class file later.
        foreach ([Callback::class, Runner::class, Suspension::class, Internal\Watch::class] as $class) {
            $_ = class_exists($class);
        }
    }

    /** A coroutine may call this too. It waits until no callback is enabled and referenced. */
    #[\Override]
    public function run(): void
    {
        $pump = $this->pump();
        $isCoroutine = Loop::$core->inCoroutine();
        if ($isCoroutine ? Loop::$core->current instanceof Runner : $pump->drivers > 0) {
            throw new \Error('The event loop is already running');
        }
        if (!$isCoroutine && Fiber::getCurrent() !== null) {
            throw new \Error("Can't call " . __METHOD__ . '() within a fiber (i.e., outside of {main})');
        }
        if ($isCoroutine) {
            $pump->await();
        } else {
            $pump->drive();
        }
    }

    #[\Override]
    public function stop(): void
    {
        $this->pump()->stop();
    }

    #[\Override]
    public function isRunning(): bool
    {
        return $this->pump->drivers > 0 || Loop::$core->current instanceof Runner;
    }

    #[\Override]
    public function getSuspension(): EventLoop\Suspension
    {
        $running = Loop::$core->current;
        $isRunner =
            $running instanceof Runner
            && $running->fiber === Fiber::getCurrent()
            && $running->runners === \spl_object_id($this->pump->runners);
        if ($isRunner && $running->suspension?->isAbandoned === false) {
            return $running->suspension;
        }
        $pump = $this->pump();
        $key = Fiber::getCurrent() ?? $this;
        $suspension = ($this->suspensions[$key] ?? null)?->get();
        if ($suspension === null || $suspension->isAbandoned) {
            $this->suspensions[$key] = WeakReference::create($suspension = new Suspension($pump));
        }
        if ($isRunner) {
            $running->suspension = $suspension;
        }
        return $suspension;
    }

    #[\Override]
    public function queue(Closure $closure, mixed ...$args): void
    {
        $pump = $this->pump();
        $pump->runQueue->microtasks->enqueue([$closure, $args]);
        $pump->wake();
    }

    #[\Override]
    public function defer(Closure $closure): string
    {
        return $this->add(CallbackType::Defer, $closure, null);
    }

    #[\Override]
    public function delay(float $delay, Closure $closure): string
    {
        return $delay >= 0
            ? $this->add(CallbackType::Delay, $closure, $delay)
            : throw new \Error('Delay must be greater than or equal to zero');
    }

    #[\Override]
    public function repeat(float $interval, Closure $closure): string
    {
        return $interval >= 0
            ? $this->add(CallbackType::Repeat, $closure, $interval)
            : throw new \Error('Interval must be greater than or equal to zero');
    }

    #[\Override]
    public function onReadable(mixed $stream, Closure $closure): string
    {
        return $this->add(CallbackType::Readable, $closure, self::stream($stream));
    }

    #[\Override]
    public function onWritable(mixed $stream, Closure $closure): string
    {
        return $this->add(CallbackType::Writable, $closure, self::stream($stream));
    }

    #[\Override]
    public function onSignal(int $signal, Closure $closure): string
    {
        return \function_exists('pcntl_signal')
            ? $this->add(CallbackType::Signal, $closure, $signal)
            : throw new EventLoop\UnsupportedFeatureException('Signal handling requires the pcntl extension');
    }

    #[\Override]
    public function enable(string $callbackId): string
    {
        $pump = $this->pump;
        if (!$pump->isTicking || $pump->loop !== Loop::$current) {
            ($pump = $this->pump())->wake();
        }
        $sources = $pump->sources;
        $sources->enable($sources->callbacks[$callbackId] ?? $sources->get($callbackId));
        return $callbackId;
    }

    #[\Override]
    public function disable(string $callbackId): string
    {
        $pump = $this->pump->loop === Loop::$current ? $this->pump : $this->pump();
        $callback = $pump->sources->callbacks[$callbackId] ?? null;
        if ($callback !== null) {
            $pump->sources->disable($callback);
            if (!$pump->isTicking) {
                $pump->noteLess();
            }
        }
        return $callbackId;
    }

    #[\Override]
    public function cancel(string $callbackId): void
    {
        $pump = $this->pump();
        if (isset($pump->sources->callbacks[$callbackId])) {
            $pump->sources->remove($pump->sources->callbacks[$callbackId]);
            $pump->noteLess();
        }
    }

    #[\Override]
    public function reference(string $callbackId): string
    {
        $pump = $this->pump();
        $pump->wake();
        $callback = $pump->sources->get($callbackId);
        $pump->runQueue->referenced += (int) ($callback->isEnabled && !$callback->isReferenced);
        $callback->isReferenced = true;
        return $callbackId;
    }

    #[\Override]
    public function unreference(string $callbackId): string
    {
        $pump = $this->pump();
        $callback = $pump->sources->callbacks[$callbackId] ?? null;
        if ($callback !== null) {
            $pump->runQueue->referenced -= (int) ($callback->isEnabled && $callback->isReferenced);
            $callback->isReferenced = false;
            $pump->noteLess();
        }
        return $callbackId;
    }

    #[\Override]
    public function setErrorHandler(?Closure $errorHandler): void
    {
        $this->pump()->errorHandler = $errorHandler;
    }

    #[\Override]
    public function getErrorHandler(): ?Closure
    {
        return $this->pump()->errorHandler;
    }

    #[\Override]
    public function getHandle(): mixed
    {
        return null;
    }

    #[\Override]
    public function getIdentifiers(): array
    {
        return array_keys($this->pump()->sources->callbacks);
    }

    #[\Override]
    public function getType(string $callbackId): CallbackType
    {
        return $this->pump()->sources->get($callbackId)->type;
    }

    #[\Override]
    public function isEnabled(string $callbackId): bool
    {
        return $this->pump()->sources->get($callbackId)->isEnabled;
    }

    #[\Override]
    public function isReferenced(string $callbackId): bool
    {
        return $this->pump()->sources->get($callbackId)->isReferenced;
    }

    #[\Override]
    public function __debugInfo(): array
    {
        return array_map(static fn(Callback $it): array => [
            'type' => $it->type,
            'enabled' => $it->isEnabled,
            'referenced' => $it->isReferenced,
        ], $this->pump->sources->callbacks);
    }

    public function __serialize(): never
    {
        throw new \Error(self::class . ' does not support serialization');
    }

    /** @param array<array-key, mixed> $data */
    public function __unserialize(array $data): never
    {
        throw new \Error(self::class . ' does not support deserialization');
    }

    private static function stream(mixed $stream): mixed
    {
        return str_starts_with(\gettype($stream), 'resource')
            ? $stream
            : throw new \TypeError('Argument $stream must be a stream, ' . get_debug_type($stream) . ' given');
    }

    private function add(CallbackType $type, Closure $closure, mixed $subject): string
    {
        $pump = $this->pump();
        $pump->wake();
        $pump->sources->add($callback = new Callback('c' . ++$this->lastId, $type, $closure, $subject));
        return $callback->id;
    }

    /** A worker or a fork starts with no callbacks, as it does with no coroutines. */
    private function pump(): Pump
    {
        if ($this->pump->loop !== Loop::$current) {
            $this->inherited[] = $old = $this->pump;
            $this->pump = new Pump(Loop::$current);
            $this->pump->errorHandler = $old->errorHandler;
            $this->suspensions = new WeakMap();
        }
        return $this->pump;
    }

    private function __clone(): void {}
}
