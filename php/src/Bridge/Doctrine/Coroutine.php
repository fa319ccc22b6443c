<?php

declare(strict_types=1);

namespace phasync\Bridge\Doctrine;

use Closure;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware;

use function phasync\ext\coroutine_variables;

/**
 * One coroutine's state of each of DBAL's connections.
 *
 * A Connection stays the object that has been injected everywhere. The extension exchanges its driver's connection and its
 * count of transactions at each switch.
 *
 * @internal
 */
final class Coroutine
{
    private const DRIVERS = ['pdo_mysql', 'mysqli', 'pdo_pgsql', 'pgsql'];

    /** That of the running coroutine, which is one of its own variables. Null in the request's own code. */
    private static ?self $running = null;

    /** @var array<int, list<Cell>> by the Connection: the properties in which it has values of its own */
    private array $replaced = [];

    /** @var array<int, list<Cell>> by the Connection: the counts to which it adds its own */
    private array $offset = [];

    /**
     * Returns what a coroutine that the running one is starting is to run in the place of $fn.
     *
     * @param list<Connection> $connections
     */
    public static function around(Closure $fn, array $connections): Closure
    {
        $coroutine = new self();
        foreach (array_filter($connections, self::canHaveSeveral(...)) as $connection) {
            if ($connection->isTransactionActive()) {
                $coroutine->share($connection);
            } else {
                $coroutine->separate($connection);
            }
        }
        if ($coroutine->replaced === []) {
            return $fn;
        }
        return static function (mixed ...$arguments) use ($fn, &$coroutine): mixed {
            [$own, $coroutine] = [$coroutine, null];
            $replaced = Cell::references(array_merge(...$own->replaced));
            $replaced[] = &self::$running;
            $replaced[] = &$own;
            coroutine_variables($replaced, Cell::references(array_merge(...$own->offset)));
            try {
                return $fn(...$arguments);
            } finally {
                coroutine_variables([], []);
            }
        };
    }

    /** A subclass may have more state, and a second connection to any other database could see other data. */
    private static function canHaveSeveral(Connection $connection): bool
    {
        $parameters = $connection->getParams();
        return (
            $connection::class === Connection::class
            && class_exists(AbstractDriverMiddleware::class)
            && $connection->isAutoCommit()
            && \in_array($parameters['driver'] ?? null, self::DRIVERS, true)
            && !($parameters['persistent'] ?? false)
            && !($parameters['driverOptions'][\PDO::ATTR_PERSISTENT] ?? false)
        );
    }

    /** The coroutine has its starter's connection, and counts its own nested transactions from its starter's count. */
    private function share(Connection $connection): void
    {
        $id = spl_object_id($connection);
        $this->replaced[$id] = self::$running->replaced[$id] ?? [];
        $this->offset[$id] = [
            ...(self::$running->offset[$id] ?? []),
            new Cell($connection, 'transactionNestingLevel', 0),
        ];
    }

    /** The coroutine connects when it first needs to. */
    private function separate(Connection $connection): void
    {
        $driver = SessionDriver::after($connection->getDriver(), Cell::property($connection, '_conn'));
        $this->replaced[spl_object_id($connection)] = [
            new Cell($connection, '_conn', null),
            new Cell($connection, 'transactionNestingLevel', 0),
            new Cell($connection, 'isRollbackOnly', false),
            new Cell(
                $connection,
                'transactionIsolationLevel',
                Cell::property($connection, 'transactionIsolationLevel'),
            ),
            new Cell($connection, property_exists($connection, '_driver') ? '_driver' : 'driver', $driver),
        ];
    }
}
