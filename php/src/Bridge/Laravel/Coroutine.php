<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Closure;
use Fiber;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseTransactionsManager;
use phasync\Internal\Loop;
use WeakMap;

/**
 * The connections of one coroutine of a Laravel application.
 *
 * @internal
 */
final class Coroutine
{
    /** The request's own. */
    private static self $root;

    /** @var ?WeakMap<Fiber, self> */
    private static ?WeakMap $all = null;

    /** @var array<string, array<string, ?object>> by the manager's name and then its own. Null once it has been purged */
    public array $connections = ['db' => [], 'redis' => []];

    /** @var list<Closure(): void> */
    public array $atEnd = [];

    /** It was started inside a transaction, and so uses its starter's connections to databases. */
    public readonly bool $isInTransaction;

    public readonly Turns $turns;

    /** @var array<string, ?RedisSettings> its starter's, read as it starts, since those clients may be in use later */
    public readonly array $redisSettings;

    /** @param ?object $transactions has the callbacks that wait for a commit */
    private function __construct(
        public readonly ?self $starter,
        public ?object $transactions,
    ) {
        $databases = $starter?->databases() ?? [];
        $this->isInTransaction = array_filter(
            $databases,
            static fn(Connection $it): bool => $it->transactionLevel() > 0,
        ) !== [];
        $read = static fn(?object $connection): ?RedisSettings => RedisSettings::of($connection?->client());
        $this->redisSettings = array_map($read, $starter->connections['redis'] ?? []) + ($starter->redisSettings ?? []);
        $this->turns = new Turns();
        $starter?->turns->lend($databases, $this->turns);
        if ($starter?->transactions !== null) {
            $this->transactions = $this->isInTransaction ? $starter->transactions : new DatabaseTransactionsManager();
        }
    }

    /** Makes that of the request. */
    public static function begin(?object $transactions): self
    {
        self::$all = new WeakMap();
        return self::$root = new self(null, $transactions);
    }

    /** Returns what a coroutine that the running one is starting is to run in the place of $fn. */
    public static function around(Closure $fn): Closure
    {
        $coroutine = new self(self::current(), null);
        return static function (mixed ...$arguments) use ($fn, $coroutine): mixed {
            self::$all[Fiber::getCurrent()] = $coroutine;
            try {
                return $fn(...$arguments);
            } finally {
                $coroutine->end();
            }
        };
    }

    public static function current(): self
    {
        $fiber = Loop::$current->running()?->fiber;
        return ($fiber === null ? null : self::$all[$fiber] ?? null) ?? self::$root;
    }

    public static function root(): self
    {
        return self::$root;
    }

    /** @return array<string, object> its own, and those of its starters under the other names */
    public function visible(string $manager): array
    {
        return array_filter($this->connections[$manager] + ($this->starter?->visible($manager) ?? []));
    }

    /** @return array<string, Connection> */
    public function databases(): array
    {
        return array_filter($this->visible('db'), static fn(object $it): bool => $it instanceof Connection);
    }

    private function end(): void
    {
        $this->turns->end();
        foreach ($this->atEnd as $fn) {
            $fn();
        }
        [$this->atEnd, $this->connections['redis']] = [[], []];
    }
}
