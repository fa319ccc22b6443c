<?php

/**
 * Runs 50 queries of 100 ms each through plain PDO, on a pool of 10 connections.
 *
 *   php -d extension=modules/phasync.so examples/database-pool.php DSN
 *
 * The DSN is of MySQL or PostgreSQL, and includes the user: "pgsql:host=127.0.0.1;dbname=postgres;user=me".
 */

declare(strict_types=1);

namespace examples;

use PDO;
use PDOException;
use phasync;
use phasync\Pool;

require __DIR__ . '/../php/autoload.php';
require __DIR__ . '/support/process.php';

const QUERIES = 50;

const CONNECTIONS = 10;

$dsn = $argv[1] ?? '';
$sql = match (strstr($dsn, ':', before_needle: true)) {
    'mysql' => 'SELECT CONNECTION_ID(), SLEEP(0.1)',
    'pgsql' => 'SELECT pg_backend_pid(), pg_sleep(0.1)',
    default => fail('Usage: database-pool.php DSN, where DSN starts with "mysql:" or "pgsql:"'),
};

$pool = Pool::pdo(static fn(): PDO => new PDO($dsn), CONNECTIONS);
$query = static fn(): int => $pool->with(static fn(PDO $pdo): int => (int) $pdo->query($sql)->fetchColumn());

$start = hrtime(true);
try {
    $connections = phasync::run(static function () use ($query): array {
        $queries = array_map(static fn(): \Fiber => phasync::go($query), range(1, QUERIES));
        return array_map(phasync::await(...), $queries);
    });
} catch (PDOException $error) {
    fail($error->getMessage());
}
printf(
    "%d queries on %d connections in %.2f s\n",
    \count($connections),
    \count(array_unique($connections)),
    (hrtime(true) - $start) / 1e9,
);
