<?php

declare(strict_types=1);

namespace phasync\Internal\Promises;

use GuzzleHttp\Promise\TaskQueueInterface;
use GuzzleHttp\Promise\Utils;
use phasync\ext\LoopCode;

/**
 * Guzzle leaves the callbacks of a settled promise in a queue, for whoever waits. This tells those who await.
 *
 * @internal
 */
#[LoopCode]
final class GuzzleQueue implements TaskQueueInterface
{
    /** @var array<int, Settlement> by id: those to wake for the next task */
    public array $awaiting = [];

    private function __construct(
        private readonly TaskQueueInterface $queue,
    ) {}

    public static function install(): self
    {
        $queue = Utils::queue();
        if (!$queue instanceof self) {
            Utils::queue($queue = new self($queue));
        }
        return $queue;
    }

    public function isEmpty(): bool
    {
        return $this->queue->isEmpty();
    }

    public function add(callable $task): void
    {
        $this->queue->add($task);
        [$awaiting, $this->awaiting] = [$this->awaiting, []];
        foreach ($awaiting as $settlement) {
            $settlement->wake();
        }
    }

    public function run(): void
    {
        $this->queue->run();
    }

    /**
     * For the methods that Guzzle's own queue has beyond the interface.
     *
     * @param array<array-key, mixed> $arguments
     * @mago-expect analysis:string-member-selector
     */
    public function __call(string $method, array $arguments): mixed
    {
        return $this->queue->{$method}(...$arguments);
    }
}
