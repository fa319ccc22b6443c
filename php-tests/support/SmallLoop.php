<?php

declare(strict_types=1);

use phasync\ext\Poller;

/** An event loop that uses only the extension's public API, as somebody else's would. */
final class SmallLoop
{
    public readonly Poller $poller;

    /** @var array<int, array{Fiber, float}> by slot: who is parked, and until when */
    public array $parked = [];

    /** How many waits have begun. */
    public int $slots = 0;

    public function __construct()
    {
        $this->poller = new Poller(fn(): int => $this->slots++, $this->park(...), $this->unpark(...));
    }

    public function go(Closure $fn): Fiber
    {
        $fiber = new Fiber($fn);
        $fiber->start();
        return $fiber;
    }

    /** Runs $task with blocking calls hooked. */
    public function manage(Closure $task): mixed
    {
        return phasync\ext\manage($task, $this->poller, $this->sleep(...), UnderflowException::class);
    }

    /** Until nobody is parked. A wait that runs out gets an UnderflowException. */
    public function run(): void
    {
        while ($this->parked !== []) {
            $this->poller->poll(max(0, min(array_column($this->parked, 1)) - (hrtime(true) / 1e9)));
            foreach ($this->parked as $slot => [$fiber, $deadline]) {
                if (isset($this->parked[$slot]) && $deadline <= (hrtime(true) / 1e9)) {
                    $fiber->throw(new UnderflowException('out of time'));
                }
            }
        }
    }

    private function sleep(int $microseconds): void
    {
        try {
            $this->park($this->slots++, $microseconds / 1e6);
        } catch (UnderflowException) {
            return;
        }
    }

    private function park(int $slot, float $timeout): void
    {
        $this->parked[$slot] = [Fiber::getCurrent(), (hrtime(true) / 1e9) + $timeout];
        try {
            Fiber::suspend();
        } finally {
            unset($this->parked[$slot]);
        }
    }

    private function unpark(int $slot): bool
    {
        $this->parked[$slot][0]->resume();
        return true;
    }
}
