<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use Illuminate\Redis\RedisManager;
use PDO;

use function phasync\ext\session_changes;

/**
 * Takes the place of the array in which a manager keeps its connections, and gives each coroutine its own.
 *
 * The manager stays the object that has been injected everywhere.
 *
 * @internal
 * @implements \ArrayAccess<string, object>
 * @implements \IteratorAggregate<string, object>
 */
final class Connections implements \ArrayAccess, \IteratorAggregate, \Countable
{
    /** @param 'db'|'redis' $kind */
    private function __construct(
        private readonly string $kind,
        private readonly DatabaseManager|RedisManager $manager,
    ) {}

    /** @param 'db'|'redis' $kind */
    public static function install(string $kind, object $manager): void
    {
        if ($manager instanceof DatabaseManager || $manager instanceof RedisManager) {
            $present = (fn(): mixed => $this->connections ?? [])->call($manager);
            if (\is_array($present)) {
                Coroutine::root()->connections[$kind] = $present;
                $connections = new self($kind, $manager);
                (fn(): object => $this->connections = $connections)->call($manager);
            }
        }
    }

    #[\Override]
    public function offsetExists(mixed $offset): bool
    {
        return isset(Coroutine::current()->visible($this->kind)[$offset]);
    }

    #[\Override]
    public function offsetGet(mixed $offset): ?object
    {
        $coroutine = Coroutine::current();
        $connection = $coroutine->visible($this->kind)[$offset] ?? null;
        if ($connection !== null && !isset($coroutine->connections[$this->kind][$offset])) {
            $connection =
                $coroutine->connections[$this->kind][$offset] = $this->kind === 'db'
                    ? $this->secondDatabase($coroutine, $connection, $offset) ?? $connection
                    : $this->secondRedis($coroutine, $offset);
        }
        if ($connection instanceof Connection) {
            $coroutine->turns->take($connection);
        }
        return $connection;
    }

    /** A new connection is the request's, and coroutines derive theirs from it, unless one has purged that name. */
    #[\Override]
    public function offsetSet(mixed $offset, mixed $value): void
    {
        $owner = Coroutine::current();
        while ($owner->starter !== null && !\array_key_exists($offset, $owner->connections[$this->kind])) {
            $owner = $owner->starter;
        }
        $owner->connections[$this->kind][$offset] = $value;
    }

    #[\Override]
    public function offsetUnset(mixed $offset): void
    {
        Coroutine::current()->connections[$this->kind][$offset] = null;
    }

    #[\Override]
    public function getIterator(): \ArrayIterator
    {
        return new \ArrayIterator(Coroutine::current()->visible($this->kind));
    }

    #[\Override]
    public function count(): int
    {
        return \count(Coroutine::current()->visible($this->kind));
    }

    /** Null if a second connection could see other data than the first. */
    private function secondDatabase(Coroutine $coroutine, object $first, string $name): ?Connection
    {
        if (
            $coroutine->isInTransaction
            || !$first instanceof Connection
            || !\in_array($first->getDriverName(), ['mysql', 'mariadb', 'pgsql'], true)
            || ($first->getConfig('options')[PDO::ATTR_PERSISTENT] ?? false)
            || str_contains($name, '::')
        ) {
            return null;
        }
        try {
            $made = (fn(): mixed => $this->makeConnection($name))->call($this->manager);
        } catch (\InvalidArgumentException) {
            return null; // The first was made by hand, and has no configuration.
        }
        if ($made === $first || $made->getConfig() !== $first->getConfig()) {
            return null;
        }
        [$connect, $connectToRead] = [$made->getRawPdo(), $made->getRawReadPdo()];
        $differ = static fn(mixed $used, \Closure $new): bool => (
            $used instanceof PDO
            && session_changes($used) !== session_changes($new())
        );
        if (
            $differ($first->getRawPdo(), $made->getPdo(...)) || $differ($first->getRawReadPdo(), $made->getReadPdo(...))
        ) {
            return null;
        }
        $second = (clone $first)->setPdo($made->getRawPdo())->setReadPdo($made->getRawReadPdo());
        // Both write one log, and a read after either's write goes to the primary.
        (function (Connection $first): void {
            $this->queryLog = &$first->queryLog;
            $this->recordsModified = &$first->recordsModified;
        })->call($second, $first);
        // A builder that outlives the coroutine connects again.
        $coroutine->atEnd[] = static fn() => $second->setPdo($connect)->setReadPdo($connectToRead);
        return $second;
    }

    private function secondRedis(Coroutine $coroutine, string $name): object
    {
        $second = (fn(): object => $this->configure($this->resolve($name), $name))->call($this->manager);
        ($coroutine->redisSettings[$name] ?? null)?->applyTo($second->client());
        return $second;
    }
}
