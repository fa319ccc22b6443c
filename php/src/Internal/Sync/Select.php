<?php

declare(strict_types=1);

namespace phasync\Internal\Sync;

use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Io\Io;
use phasync\Internal\Task\Handles;
use phasync\ReadChannel;
use phasync\Task;
use phasync\WriteChannel;

/**
 * One call of phasync::select(). It takes nothing from what it waits for.
 *
 * @internal
 */
#[LoopCode]
final class Select
{
    /** @var list<array{WaitQueue, int}> */
    private array $joined = [];

    /** @var list<Channel> those whose write ends it waits on */
    private array $written = [];

    /** @var array<int, array{int, int}> the watch and slot of each stream, by its id */
    private array $watches = [];

    /** @var array<int, true> by the id of the stream */
    private array $readyStreams = [];

    /** @param array<array-key, mixed> $waitables */
    public function __construct(
        private readonly Core $core,
        private readonly Io $io,
        private readonly Handles $handles,
        private readonly array $waitables,
    ) {
        if ($waitables === []) {
            throw new \ValueError('Argument $waitables must not be empty: use phasync::sleep() to wait for a time');
        }
        foreach ($waitables as $key => $waitable) {
            $isEnd = $waitable instanceof ReadChannel || $waitable instanceof WriteChannel;
            if (!$isEnd && !$waitable instanceof Fiber && !$waitable instanceof Task) {
                self::requireStream($waitable, $key);
            }
        }
    }

    public function first(?float $timeout): mixed
    {
        $start = hrtime(true);
        $this->io->beforeWait();
        // Another reader can take a message before this coroutine runs, so it looks again.
        while (true) {
            $ready = $this->firstReady();
            if ($ready !== null) {
                return $ready;
            }
            $this->wait($timeout === null ? null : max(0.0, $timeout - ((hrtime(true) - $start) / 1e9)));
        }
    }

    private static function requireStream(mixed $waitable, int|string $key): void
    {
        if (!\is_resource($waitable)) {
            throw new \TypeError(
                "Argument \$waitables[{$key}] must be a Fiber, a Task, an end of a channel or an open stream, "
                . get_debug_type($waitable)
                . ' given',
            );
        }
    }

    private function firstReady(): mixed
    {
        foreach ($this->waitables as $waitable) {
            $ready = match (true) {
                $waitable instanceof ReadChannel => $waitable->channel->isReadable(),
                $waitable instanceof WriteChannel => $waitable->channel->isWritable(),
                $waitable instanceof Fiber, $waitable instanceof Task => !$this->handles->find($waitable),
                default => isset($this->readyStreams[(int) $waitable]) || !\is_resource($waitable),
            };
            if ($ready) {
                return $waitable;
            }
        }
        return null;
    }

    private function wait(?float $timeout): void
    {
        $caller = $this->core->caller();
        foreach ($this->waitables as $waitable) {
            if ($waitable instanceof ReadChannel) {
                $waitable->channel->writeWatchers?->wakeAll();
            }
        }
        try {
            foreach ($this->waitables as $waitable) {
                $this->subscribe($caller, $waitable);
            }
            if ($this->readyStreams === []) {
                $this->io->noteWait();
                $this->core->block(Wait::SELECT, $timeout);
            }
        } finally {
            foreach ($this->joined as [$queue, $ticket]) {
                $queue->leave($ticket);
            }
            foreach ($this->watches as $id => [$watch, $slot]) {
                if ($this->io->unwatch($caller, $watch, $slot) !== 0) {
                    $this->readyStreams[$id] = true;
                }
            }
            foreach ($this->written as $channel) {
                --$channel->busy;
            }
            $this->joined = $this->written = [];
            $this->watches = [];
        }
    }

    private function subscribe(Coroutine $caller, mixed $waitable): void
    {
        if ($waitable instanceof WriteChannel) {
            $this->written[] = $waitable->channel;
            ++$waitable->channel->busy;
        }
        $queue = match (true) {
            $waitable instanceof WriteChannel => $waitable->channel->writeWatchers ??= new WaitQueue($this->core),
            $waitable instanceof ReadChannel => $waitable->channel->watchers,
            $waitable instanceof Fiber, $waitable instanceof Task => $this->handles->awaitersOf($waitable),
            default => null,
        };
        if ($queue !== null) {
            $this->joined[] = [$queue, $queue->join($caller)];
            return;
        }
        if (!\is_resource($waitable) || isset($this->watches[(int) $waitable])) {
            return;
        }
        $slot = $this->core->newSlot();
        $watch = $this->io->watch($caller, $waitable, Io::READABLE, $slot);
        if ($watch < 0) {
            $this->readyStreams[(int) $waitable] = true;
        } else {
            $this->watches[(int) $waitable] = [$watch, $slot];
        }
    }
}
