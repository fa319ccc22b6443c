<?php

declare(strict_types=1);

namespace phasync\Internal\Promises;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;
use phasync\RejectedException;
use Throwable;

/**
 * What one await() has heard from a promise.
 *
 * @internal
 */
#[LoopCode]
final class Settlement
{
    /** @var array{mixed}|Throwable|null */
    private array|Throwable|null $outcome = null;

    private readonly WaitQueue $awaiter;

    public function __construct(object $promise)
    {
        $then = [$promise, 'then'];
        if (!\is_callable($then)) {
            throw new \TypeError(
                'phasync::await(): Argument #1 ($c) must be a Fiber, a phasync\Task or a promise with then(), '
                . get_debug_type($promise)
                . ' given',
            );
        }
        $this->awaiter = new WaitQueue(Loop::$core);
        $then(
            function (mixed $value = null): void {
                $this->outcome ??= [$value];
                $this->wake();
            },
            $this->fail(...),
        );
    }

    public function fail(mixed $reason = null): void
    {
        $this->outcome ??= $reason instanceof Throwable ? $reason : new RejectedException($reason);
        $this->wake();
    }

    public function isPending(): bool
    {
        return $this->outcome === null;
    }

    /** Until the promise is settled, or wake(). */
    public function wait(?float $timeout): void
    {
        if ($this->outcome === null) {
            $this->awaiter->wait(Wait::PROMISE, $timeout);
        }
    }

    public function wake(): void
    {
        $this->awaiter->wakeOne();
    }

    public function result(): mixed
    {
        return $this->outcome instanceof Throwable ? throw $this->outcome : $this->outcome[0] ?? null;
    }
}
