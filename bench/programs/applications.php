<?php

// Laravel under load: `applications.php fpm|stock|composer|booted CONNECTIONS SECONDS`. Each request waits 130 ms.

declare(strict_types=1);

namespace bench;

use Fpm;
use Program;
use Served;

putenv('PHASYNC_TEST_SETTINGS=-d extension=' . (getenv('MODULE') ?: __DIR__ . '/../../modules/phasync.so'));

require __DIR__ . '/../../php-tests/support/Fpm.php';

const APP = __DIR__ . '/../../php-tests/apps/laravel';

const TARGET = '/wait?wait=130000';

/** The sum over a process and its children. */
function total(int $parent, \Closure $of): float
{
    return array_sum(array_map($of, [$parent, ...children_of($parent)]));
}

function cpu(int $id): float
{
    $fields = explode(' ', strrchr(file_get_contents("/proc/{$id}/stat"), ')'));
    return ((int) $fields[12] + (int) $fields[13]) * 1e7;
}

function proportional_bytes(int $id): int
{
    return 1024 * (int) explode("\nPss:", file_get_contents("/proc/{$id}/smaps_rollup"))[1];
}

[, $mode, $connections, $seconds] = $argv;
prepare_storage();
$mode === 'composer' && prepare_composer();
$server = match ($mode) {
    'fpm' => new Fpm(realpath(APP . '/public'), (int) $connections),
    'stock', 'composer' => new Served(APP . '/public'),
    'booted' => new Served(laravel_project(APP) . '/worker.php'),
};
$parent = ($server->fpm ?? $server->program)->id;

// With many, each waits until all have begun.
$wait = $connections > 100 ? TARGET . '00' : TARGET;
foreach ([[TARGET], array_fill(0, (int) $connections, $connections > 100 ? '/ready' : TARGET)] as $requests) {
    foreach (fetch_all($server->url, \array_slice($requests, 0, 100)) as [$status, , $body]) {
        $status === 200 && $body === "ready\n" || throw new \RuntimeException("Wrong reply: {$status} {$body}");
    }
}
$before = total($parent, cpu(...));
$wrk = new Program(['wrk', '-t1', "-c{$connections}", "-d{$seconds}s", '--timeout', '60s', $server->url . $wait]);
for ([$peak, $end] = [0, microtime(true) + $seconds]; microtime(true) < $end; sleep(1)) {
    $peak = max($peak, total($parent, proportional_bytes(...)));
}
$wrk->finish();
$used = total($parent, cpu(...)) - $before;
$count = (int) preg_replace('/.*?(\d+) requests in.*/s', '$1', $wrk->said);
if ($count < $connections || preg_match('/Non-2xx|Socket errors/', $wrk->said) === 1) {
    throw new \RuntimeException("Wrong replies: {$wrk->said}");
}
$server instanceof Served && $server->stop();
echo json_encode(['ns' => $used / $count, 'bytes' => $peak]);
