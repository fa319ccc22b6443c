<?php

declare(strict_types=1);

namespace phasync\Internal\Flow;

use Closure;
use phasync\Internal\Loop;

/**
 * What map() returns. It is no Generator, so that leaving a `foreach` ends the pass even while a variable holds this.
 *
 * @internal
 * @implements \IteratorAggregate<mixed, mixed>
 */
final class Mapped implements \IteratorAggregate
{
    /** @param iterable<mixed, mixed> $items */
    public function __construct(
        private readonly iterable $items,
        private readonly Closure $fn,
        private readonly int $concurrency,
        private readonly bool $isOrdered,
    ) {
        if ($concurrency < 1) {
            throw new \ValueError('Argument $concurrency must be at least 1');
        }
    }

    #[\Override]
    public function getIterator(): \Generator
    {
        return (new Mapping(Loop::$current, $this->fn, $this->concurrency, $this->isOrdered))->over($this->items);
    }
}
