<?php

declare(strict_types=1);

namespace phasync\Internal\Pools;

use Closure;
use PDO;
use WeakMap;

/**
 * What Pool::pdo() does to a connection before and after a loan. One that fails here is dropped.
 *
 * @internal
 */
final class PdoManager
{
    private const ATTRIBUTES = [
        PDO::ATTR_ERRMODE,
        PDO::ATTR_DEFAULT_FETCH_MODE,
        PDO::ATTR_CASE,
        PDO::ATTR_ORACLE_NULLS,
        PDO::ATTR_STRINGIFY_FETCHES,
        PDO::ATTR_EMULATE_PREPARES,
        PDO::ATTR_AUTOCOMMIT,
        PDO::ATTR_STATEMENT_CLASS,
    ];

    /** The same number as PDO::MYSQL_ATTR_USE_BUFFERED_QUERY, which is there only with that driver. */
    private const MYSQL_BUFFERED = 1000;

    /** @var WeakMap<PDO, array{attributes: array<int, mixed>, session: string}> each as $connect left it */
    private WeakMap $original;

    public function __construct(
        private readonly Closure $connect,
    ) {
        $this->original = new WeakMap();
    }

    public function make(): PDO
    {
        $pdo = ($this->connect)();
        if (!$pdo instanceof PDO) {
            throw new \TypeError('Argument $connect must return a PDO, ' . get_debug_type($pdo) . ' returned');
        }
        if ($pdo->getAttribute(PDO::ATTR_PERSISTENT) === true || isset($this->original[$pdo])) {
            throw new \LogicException(
                'Argument $connect must return a new connection each time, and no persistent one',
            );
        }
        $mode = $pdo->getAttribute(PDO::ATTR_ERRMODE);
        $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_EXCEPTION);
        $attributes = [PDO::ATTR_ERRMODE => $mode];
        foreach ([
            ...self::ATTRIBUTES,
            ...(self::driver($pdo) === 'mysql' ? [self::MYSQL_BUFFERED] : []),
        ] as $attribute) {
            try {
                $attributes += [$attribute => $pdo->getAttribute($attribute)];
            } catch (\PDOException) {
                continue; // This driver has no such.
            }
        }
        $this->original[$pdo] = ['attributes' => $attributes, 'session' => self::session($pdo)];
        $this->restoreAttributes($pdo);
        return $pdo;
    }

    public function validate(PDO $pdo): bool
    {
        return $this->exchange($pdo, fn(): bool => self::session($pdo) === $this->original[$pdo]['session']);
    }

    public function reset(PDO $pdo): void
    {
        $isClean = $this->exchange($pdo, static function () use ($pdo): bool {
            if ($pdo->inTransaction()) {
                return $pdo->rollBack() && !$pdo->inTransaction();
            }
            if (self::driver($pdo) === 'sqlite') {
                // Its driver does not know of a BEGIN that was sent as SQL.
                $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
                $pdo->exec('ROLLBACK');
            }
            return true;
        });
        if (!$isClean) {
            throw new \RuntimeException('The transaction could not be rolled back');
        }
    }

    /** @param Closure(): bool $exchange */
    private function exchange(PDO $pdo, Closure $exchange): bool
    {
        return Probe::passes(function () use ($pdo, $exchange): bool {
            $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_EXCEPTION);
            $passed = $exchange();
            $this->restoreAttributes($pdo);
            return $passed;
        });
    }

    /** Asks the server for what a borrower can change in SQL, and would send the next one's writes astray. */
    private static function session(PDO $pdo): string
    {
        $sql = match (self::driver($pdo)) {
            'mysql' => "SELECT CONCAT_WS(' ', @@autocommit, DATABASE())",
            'pgsql' => "SELECT current_user || ' ' || current_setting('search_path')",
            'oci' => 'SELECT 1 FROM DUAL',
            'firebird' => 'SELECT 1 FROM RDB$DATABASE',
            default => 'SELECT 1',
        };
        if (self::driver($pdo) === 'mysql' || self::driver($pdo) === 'pgsql') {
            $pdo->setAttribute(PDO::ATTR_EMULATE_PREPARES, true); // One round trip, and not three.
        }
        $statement = $pdo->query($sql);
        return $statement === false ? '' : serialize($statement->fetchAll(PDO::FETCH_COLUMN));
    }

    private function restoreAttributes(PDO $pdo): void
    {
        foreach ($this->original[$pdo]['attributes'] as $attribute => $value) {
            if ($pdo->getAttribute($attribute) !== $value) {
                $pdo->setAttribute($attribute, $value);
            }
        }
    }

    private static function driver(PDO $pdo): string
    {
        return (string) $pdo->getAttribute(PDO::ATTR_DRIVER_NAME);
    }
}
