<?php

declare(strict_types=1);

namespace phasync\Bridge\Doctrine;

use Closure;
use Doctrine\DBAL\Connection;

/**
 * Where a coroutine keeps its value of one property of a Connection while others run.
 *
 * @internal
 */
final class Cell
{
    public function __construct(
        private readonly Connection $connection,
        private readonly string $name,
        private mixed $value,
    ) {}

    /**
     * @param list<self> $cells
     * @return list<mixed> as `coroutine_variables()` takes them
     */
    public static function references(array $cells): array
    {
        $references = [];
        foreach ($cells as $cell) {
            $references[] = &self::property($cell->connection, $cell->name);
            $references[] = &$cell->value;
        }
        return $references;
    }

    public static function &property(Connection $connection, string $name): mixed
    {
        $reference = Closure::bind(static fn&(): mixed => $connection->{$name}, null, Connection::class);
        return $reference();
    }
}
