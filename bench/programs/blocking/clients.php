<?php

// Many clients at once, each of which connects and then waits 100 ms for its server.

declare(strict_types=1);

namespace bench\blocking;

use function bench\expect;
use function bench\main;

require __DIR__ . '/runtime.php';

function overlap(int $count, mixed $reply, \Closure $request): array
{
    $start = hrtime(true);
    expect($count, concurrently($count, static fn(): int => (int) ($request() === $reply)), 'Right replies');
    $elapsed = hrtime(true) - $start;
    expect(true, $elapsed >= 100_000_000, 'The server took its 100 ms');
    return ['ns' => $elapsed];
}

function stream(int $count, string $address): array
{
    return overlap($count, "Slept for 100 ms\n", static fn() => file_get_contents("http://{$address}/sleep?ms=100"));
}

function curl(int $count, string $address): array
{
    return overlap($count, "Slept for 100 ms\n", static function () use ($address): string|false {
        $handle = curl_init("http://{$address}/sleep?ms=100");
        curl_setopt_array($handle, [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '']);
        return curl_exec($handle);
    });
}

function query(int $count, string $source, string $sql): array
{
    return overlap($count, 'awake', static fn() => (new \PDO($source, 'test'))
        ->query($sql)
        ->fetchColumn());
}

function mysql(int $count, int $port): array
{
    return query($count, "mysql:host=127.0.0.1;port={$port}", "SELECT 'awake', SLEEP(0.1)");
}

function pgsql(int $count, int $port): array
{
    return query($count, "pgsql:host=127.0.0.1;port={$port};dbname=postgres", "SELECT 'awake', pg_sleep(0.1)");
}

/** Waits for a replica that is not there. Redis looks at such timeouts ten times a second. */
function redis(int $count, int $port): array
{
    return overlap($count, 0, static function () use ($port): mixed {
        $redis = new \Redis();
        $redis->connect('127.0.0.1', $port);
        return $redis->rawCommand('WAIT', 1, 101);
    });
}

main(__NAMESPACE__, run(...));
