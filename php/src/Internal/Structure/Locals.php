<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;

/**
 * The values of phasync::local() for one scope.
 *
 * @internal
 */
#[LoopCode]
final class Locals
{
    /** @var array<array-key, array{object|string, mixed}> each with its key, which keeps the id of an object its own */
    private array $values = [];

    /** @var array<array-key, array{?\Fiber, WaitQueue}> for a value that is being made: by whom, and who waits for it */
    private array $making = [];

    public function __construct(
        private readonly Core $core,
    ) {}

    public function get(object|string $key, ?Closure $make): mixed
    {
        $index = \is_string($key) ? ":{$key}" : spl_object_id($key);
        if ($make === null) {
            return $this->values[$index][1] ?? null;
        }
        while (isset($this->making[$index])) {
            if ($this->making[$index][0] === \Fiber::getCurrent()) {
                throw new \LogicException('The closure that makes a phasync::local() asks for that same value');
            }
            $this->making[$index][1]->wait(Wait::LOCAL, null);
        }
        if (isset($this->values[$index])) {
            return $this->values[$index][1];
        }
        $this->making[$index] = [\Fiber::getCurrent(), $waiters = new WaitQueue($this->core)];
        try {
            $value = $make();
            $this->values[$index] = [$key, $value];
            return $value;
        } finally {
            unset($this->making[$index]);
            $waiters->wakeAll();
        }
    }

    /** The newest first, since it may use an older one. */
    public function release(): void
    {
        while ($this->values !== []) {
            array_pop($this->values);
        }
    }
}
