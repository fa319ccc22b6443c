<?php

declare(strict_types=1);

namespace phasync\Bridge;

/**
 * Stands in for a superglobal while an application boots.
 *
 * @internal
 * @implements \ArrayAccess<array-key, mixed>
 * @implements \IteratorAggregate<array-key, mixed>
 */
final class Superglobal implements \ArrayAccess, \IteratorAggregate, \Countable
{
    /**
     * @param array<array-key, mixed> $values
     * @param \Closure(string): void $read
     * @param \Closure(string, mixed): void $write
     * @param \Closure(string): never $refuse
     */
    public function __construct(
        private readonly string $name,
        private array $values,
        private readonly \Closure $read,
        private readonly \Closure $write,
        private readonly \Closure $refuse,
    ) {}

    #[\Override]
    public function offsetExists(mixed $offset): bool
    {
        return $this->offsetGet($offset) !== null;
    }

    #[\Override]
    public function offsetGet(mixed $offset): mixed
    {
        ($this->read)($this->variable($offset));
        return $this->values[$offset] ?? null;
    }

    #[\Override]
    public function offsetSet(mixed $offset, mixed $value): void
    {
        ($this->write)($this->variable($offset), $this->values[(string) $offset] = $value);
    }

    #[\Override]
    public function offsetUnset(mixed $offset): never
    {
        ($this->refuse)("changes \${$this->name}");
    }

    #[\Override]
    public function getIterator(): never
    {
        ($this->refuse)("reads \${$this->name}");
    }

    #[\Override]
    public function count(): never
    {
        ($this->refuse)("reads \${$this->name}");
    }

    private function variable(mixed $offset): string
    {
        return $this->name === '_SERVER' && \is_string($offset) ? $offset : ($this->refuse)("uses \${$this->name}");
    }
}
