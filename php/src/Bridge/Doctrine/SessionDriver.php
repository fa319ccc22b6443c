<?php

declare(strict_types=1);

namespace phasync\Bridge\Doctrine;

use Doctrine\DBAL\Driver;
use Doctrine\DBAL\Driver\Connection;
use Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware;

use function phasync\ext\session_changes;

/**
 * The driver of a coroutine whose starter has changed its connection's session, as with `SET` or a temporary table.
 *
 * A new connection does only if connecting makes the same changes. Otherwise the coroutine gets its starter's.
 *
 * @internal
 */
final class SessionDriver extends AbstractDriverMiddleware
{
    private function __construct(
        private readonly Driver $original,
        private readonly Connection $first,
    ) {
        parent::__construct($original);
    }

    /** Returns the driver for a coroutine whose starter has $driver, and has made the connection $first with it. */
    public static function after(Driver $driver, ?Connection $first): Driver
    {
        if ($first === null || self::changes($first) === 0) {
            return $driver;
        }
        return new self($driver instanceof self ? $driver->original : $driver, $first);
    }

    #[\Override]
    public function connect(#[\SensitiveParameter] array $params): Connection
    {
        $second = $this->original->connect($params);
        return self::changes($second) === self::changes($this->first) ? $second : $this->first;
    }

    private static function changes(Connection $connection): int
    {
        return session_changes($connection->getNativeConnection());
    }
}
