<?php

declare(strict_types=1);

namespace phasync\Internal\Promises;

use Fiber;
use GuzzleHttp\Handler\CurlMultiHandler;
use GuzzleHttp\Promise\Promise;
use GuzzleHttp\Promise\PromiseInterface;
use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;

/**
 * One await() of a promise of Guzzle, which gets on only while somebody does its work.
 *
 * Its own wait() will not do. That rejects a promise which another coroutine is going to settle, returns only when all
 * the transfers of the client have ended, and takes a cancellation for the outcome. So this finds the work that the
 * promise depends on, and gives it a coroutine.
 *
 * @internal
 */
#[LoopCode]
final class GuzzleWait
{
    /** Seconds between two looks at a transfer that has been told to begin later. */
    private const PAUSE = 0.002;

    /** @var array<int, Fiber> by the id of the handler whose transfers each drives */
    private array $transfers = [];

    /** @var list<array{PromiseInterface, Fiber}> those that are in the wait() of a promise */
    private array $waits = [];

    private readonly GuzzleQueue $queue;

    public function __construct(
        private readonly PromiseInterface $promise,
        private readonly Settlement $settlement,
    ) {
        $this->queue = GuzzleQueue::install();
    }

    public function run(?float $timeout): void
    {
        $start = hrtime(true);
        try {
            while (true) {
                $this->runCallbacks();
                if (!$this->settlement->isPending()) {
                    return;
                }
                Loop::$core->caller();
                if ($this->startWork($this->promise) || !$this->queue->isEmpty()) {
                    continue;
                }
                $this->queue->awaiting[spl_object_id($this->settlement)] = $this->settlement;
                $this->settlement->wait(
                    $timeout === null ? null : max(0.0, $timeout - ((hrtime(true) - $start) / 1e9)),
                );
            }
        } finally {
            unset($this->queue->awaiting[spl_object_id($this->settlement)]);
            $this->stopWork();
        }
    }

    /** Shielded, since they may be those of other coroutines' promises. */
    private function runCallbacks(): void
    {
        if (!$this->queue->isEmpty()) {
            Loop::$current->shield($this->queue->run(...));
        }
    }

    /** Starts the first work under $promise that nobody does yet, and says whether there was any. */
    private function startWork(mixed $promise): bool
    {
        if (!$promise instanceof Promise) {
            return false;
        }
        // Guzzle has no other way to tell whether a promise can be waited for.
        $read = static fn(string $name): mixed => (new \ReflectionProperty(Promise::class, $name))->getValue($promise);
        $wait = $read('waitFn');
        if ($wait === null) {
            /** @var list<mixed> $list */
            $list = $read('waitList') ?? [$read('result')];
            foreach ($list as $earlier) {
                if ($this->startWork($earlier)) {
                    return true;
                }
            }
            return false;
        }
        $handler = \is_array($wait) ? $wait[0] : null;
        if (!$handler instanceof CurlMultiHandler) {
            $this->waits[] = [$promise, Loop::$current->coroutines->go($this->waitFor(...), [$promise])];
            return true;
        }
        if (isset($this->transfers[spl_object_id($handler)])) {
            return false;
        }
        $this->transfers[spl_object_id($handler)] = Loop::$current->coroutines->go($this->transfer(...), [$handler]);
        return true;
    }

    private function waitFor(PromiseInterface $promise): void
    {
        try {
            $promise->wait(false);
        } catch (CancelledException) {
            return;
        } catch (\Throwable $error) {
            $this->settlement->fail($error);
        }
    }

    private function transfer(CurlMultiHandler $handler): void
    {
        try {
            for ($quick = 0; $this->settlement->isPending(); $this->runCallbacks()) {
                $round = Loop::$core->now;
                $handler->tick();
                $quick = Loop::$core->now === $round ? $quick + 1 : 0;
                Loop::$current->sleep($quick > 8 ? self::PAUSE : 0.0);
            }
        } catch (CancelledException) {
            return;
        } catch (\Throwable $error) {
            $this->settlement->fail($error);
        }
    }

    private function stopWork(): void
    {
        foreach ($this->transfers as $transfer) {
            Loop::$current->cancel($transfer);
        }
        if ($this->settlement->isPending()) {
            foreach ($this->waits as [$promise, $coroutine]) {
                // First, or Guzzle would reject it and leave its transfers going.
                $promise->cancel();
                Loop::$current->cancel($coroutine);
            }
        }
    }
}
