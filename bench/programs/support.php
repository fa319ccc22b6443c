<?php

// What the PHP programs share. Each is called as `PROGRAM CASE [NUMBER...]`, and prints its figures as JSON.

declare(strict_types=1);

namespace bench;

const REPLY = "HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\nHello, world!\n";

/** Calls the function that the command line names, through $run. */
function main(string $namespace, ?\Closure $run = null): void
{
    $arguments = array_map(
        static fn(string $word) => is_numeric($word) ? (int) $word : $word,
        \array_slice($_SERVER['argv'], 2),
    );
    $case = static function () use ($namespace, $arguments): void {
        echo json_encode(("{$namespace}\\{$_SERVER['argv'][1]}")(...$arguments), JSON_THROW_ON_ERROR), "\n";
    };
    $run === null ? $case() : $run($case);
}

function expect(mixed $expected, mixed $actual, string $what): void
{
    if ($actual !== $expected) {
        fwrite(STDERR, "{$what}: expected " . json_encode($expected) . ', got ' . json_encode($actual) . "\n");
        exit(1);
    }
}

/** Nanoseconds of CPU time so far: user and kernel, on all threads. */
function cpu(): float
{
    $usage = getrusage();
    $seconds = $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'];
    return ($seconds * 1e9) + (($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) * 1e3);
}

/** The CPU time for each of $operations since cpu() gave $start. */
function cost(float $start, int $operations): array
{
    return ['ns' => (cpu() - $start) / $operations];
}

/** Bytes so far, or for each of $count since an earlier call gave $before. */
function memory(array $before = ['resident' => 0, 'tables' => 0], int $count = 1): array
{
    $status = file_get_contents('/proc/self/status');
    $bytes = static fn(string $field): int => 1024 * (int) explode("{$field}:", $status)[1];
    return [
        'resident' => ($bytes('VmRSS') - $before['resident']) / $count,
        'tables' => ($bytes('VmPTE') - $before['tables']) / $count,
    ];
}

/** @return resource */
function listen(): mixed
{
    $context = stream_context_create(['socket' => ['backlog' => 65_535, 'tcp_nodelay' => true]]);
    $server = stream_socket_server('tcp://127.0.0.1:0', context: $context);
    echo 'Listening on http://', stream_socket_get_name($server, remote: false), "\n";
    return $server;
}

/**
 * For the responders that have no hooks. Returns whether the client is still there.
 *
 * @param resource $client
 */
function answer_readable(mixed $client): bool
{
    $data = (string) @fread($client, 8192);
    if (str_ends_with($data, "\r\n\r\n")) {
        @fwrite($client, REPLY);
    }
    return $data !== '';
}

// A figure from a PHP that is set up in another way would mislead.
expect(true, opcache_is_script_cached(__FILE__), 'OPcache holds the program');
expect(ini_get('opcache.jit') === 'tracing', opcache_get_status(false)['jit']['on'] ?? false, 'The JIT is on');
foreach (['phasync', 'swoole', 'xdebug'] as $extension) {
    expect(getenv('BENCH_RUNTIME') === $extension, \extension_loaded($extension), "{$extension} is loaded");
}
if (\extension_loaded('phasync')) {
    require __DIR__ . '/../../php/autoload.php';
    expect(\phasync\EventLoop::PREEMPT_INTERVAL, \phasync\ext\preempt_interval(), 'phasync.preempt_interval');
    expect('', ini_get('phasync.disable_hooks'), 'phasync.disable_hooks');
}
