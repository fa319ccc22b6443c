<?php

// The memory of Laravel's queue workers, once each has done jobs: `jobs.php copies|processes COUNT`.

declare(strict_types=1);

namespace bench;

use Program;

require __DIR__ . '/servers.php';
require __DIR__ . '/../../php-tests/support/laravel.php';

[, $kind, $count] = $argv;
[$listener, $address] = \listen();
fclose($listener);
$port = explode(':', $address)[1];
$server = new Program(['redis-server', '--bind', '127.0.0.1', '--port', $port, '--save', '', '--dir', new_directory()]);
$server->expect('Ready to accept');
$redis = new \Redis();
$redis->connect('127.0.0.1', (int) $port);
array_map(putenv(...), ["PHASYNC_REDIS_PORT={$port}", 'APP_QUEUE=bench', 'APP_RETRY_AFTER=900']);
chdir(__DIR__ . '/../../php-tests/apps/queues');

$words = ['artisan', 'queue:work', '--quiet', '--sleep=1', '--timeout=600'];
$programs = $kind === 'copies' ? [new Program(Program::command(COMMAND, 'run', "--copies={$count}", ...$words))] : [];
for ($started = 1; $started <= $count; ++$started) {
    if ($kind === 'processes') {
        $programs[] = new Program([PHP_BINARY, ...$words]);
    }
    // Redis also has this program's connection.
    wait_until(static fn(): bool => $redis->info('clients')['connected_clients'] > $started);
}
$jobs = 50 * (int) $count;
output_of([PHP_BINARY, 'artisan', 'push', (string) $jobs]);
wait_until(static fn(): bool => $redis->hLen('bench:done') === $jobs);
$bytes = array_sum(array_map(static fn(Program $it): float => total($it->id, proportional_bytes(...)), $programs));
echo json_encode(['bytes' => $bytes]);
