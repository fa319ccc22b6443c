<?php

declare(strict_types=1);

namespace phasync;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;

/**
 * Lends out up to $size items, such as connections, each to one coroutine at a time.
 *
 * @template Item
 */
#[LoopCode]
final class Pool
{
    private readonly Semaphore $places;

    /** @var list<Item> */
    private array $idle = [];

    /** @param Closure(): Item $make */
    public function __construct(
        private readonly Closure $make,
        int $size,
    ) {
        if ($size < 1) {
            throw new \ValueError('Argument $size must be at least 1');
        }
        $this->places = new Semaphore($size);
    }

    /**
     * Lends $fn an item. If $fn throws or is cancelled, the item is dropped: its state is unknown.
     *
     * @template T
     * @param Closure(Item): T $fn
     * @return T
     */
    public function with(Closure $fn, ?float $timeout = PHP_FLOAT_MAX): mixed
    {
        return $this->places->with(function () use ($fn): mixed {
            $item = $this->idle === [] ? ($this->make)() : array_pop($this->idle);
            $result = $fn($item);
            if (Loop::$core->current?->mustStop() !== true) {
                $this->idle[] = $item;
            }
            return $result;
        }, $timeout);
    }

    private function __clone(): void {}
}
