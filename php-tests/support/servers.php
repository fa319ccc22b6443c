<?php

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';

/** Of a server that scripts/with-servers has started: MYSQL, PGSQL or REDIS. */
function port_of(string $server): int
{
    return (int) (getenv("PHASYNC_{$server}_PORT") ?: throw new LogicException('Run this test through scripts/phpt'));
}

function dsn(string $driver, ?int $port = null): string
{
    $database = $driver === 'mysql' ? 'test' : 'postgres';
    return "{$driver}:host=127.0.0.1;port=" . ($port ?? port_of(strtoupper($driver))) . ";dbname={$database};user=test";
}

function connect_mysqli(?int $port = null): mysqli
{
    return new mysqli('127.0.0.1', 'test', '', 'test', $port ?? port_of('MYSQL'));
}

function connect_pgsql(?int $port = null): PgSql\Connection|false
{
    $port ??= port_of('PGSQL');
    return pg_connect("host=127.0.0.1 port={$port} dbname=postgres user=test", PGSQL_CONNECT_FORCE_NEW);
}

function connect_redis(?int $port = null): Redis
{
    $redis = new Redis();
    $redis->connect('127.0.0.1', $port ?? port_of('REDIS'));
    return $redis;
}

/** A port that leads to $server only while the peer of meanwhile() runs. */
function relayed(string $server): int
{
    [$listener, $address] = listen();
    meanwhile(static function () use ($listener, $server): void {
        $ends = [stream_socket_accept($listener), stream_socket_client('tcp://127.0.0.1:' . port_of($server))];
        while (true) {
            [$ready, $none] = [$ends, null];
            stream_select($ready, $none, $none, null);
            foreach ($ready as $side => $end) {
                $data = (string) fread($end, 8192);
                if ($data === '' || @fwrite($ends[1 - $side], $data) === false) {
                    return;
                }
            }
        }
    });
    return (int) explode(':', $address)[1];
}

/**
 * An SQL condition that is true, and that a query cannot get past until the closure is called.
 *
 * @return array{string, Closure}
 */
function gate(string $driver): array
{
    [$holder, $key] = [new PDO(dsn($driver)), random_int(1, PHP_INT_MAX)];
    [$take, $release] = $driver === 'mysql'
        ? ["GET_LOCK('{$key}', 60) = 1", "RELEASE_LOCK('{$key}')"]
        : ["pg_advisory_lock({$key}) IS NOT NULL", "pg_advisory_unlock({$key})"];
    $holder->query("SELECT {$take}")->fetchAll();
    $holder->setAttribute(PDO::ATTR_EMULATE_PREPARES, true);
    return [$take, static fn(): array => $holder->query("SELECT {$release}")->fetchAll()];
}
