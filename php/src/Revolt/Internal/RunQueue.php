<?php

declare(strict_types=1);

namespace phasync\Revolt\Internal;

use Closure;
use phasync\Internal\Core\Core;
use phasync\Internal\Structure\Trigger;

/**
 * What is to run. The Sources and the Driver put it here, and the Pump takes it.
 *
 * @internal
 */
final class RunQueue
{
    /** @var \SplQueue<array{Closure, array<array-key, mixed>}|Runner> */
    public readonly \SplQueue $microtasks;

    /** @var array<string, Callback> for the next tick, first */
    public array $deferred = [];

    /** @var array<string, Callback> for the next tick: streams, timers and signals */
    public $fired = [];

    /** @var int how many callbacks are enabled and referenced */
    public $referenced = 0;

    /** @var Trigger runs a tick */
    public $pump;

    public function __construct(
        private readonly Core $core,
    ) {
        $this->microtasks = new \SplQueue();
    }

    /** Wakes the Pump for an event. The last event of a round starts the tick itself, which saves a round and its poll. */
    public function announce(): void
    {
        $this->core->wake($this->pump);
        if ($this->core->countReady() === 1 && ($next = $this->core->next()) !== null) {
            if ($next === $this->pump) {
                ($this->pump->fire)($this->pump);
            } else {
                $this->core->ready($next);
            }
        }
    }
}
