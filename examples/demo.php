<?php

/**
 * Holds 10,000 connections to `phasync serve`, and times requests while another one burns CPU.
 *
 *   php -d extension=modules/phasync.so examples/demo.php [CONNECTIONS [SPIN_MS]]
 */

declare(strict_types=1);

namespace examples;

use phasync;

require __DIR__ . '/../php/autoload.php';
require __DIR__ . '/support/process.php';

const SPARE_FILES = 64;

/** @param resource $connection */
function get(mixed $connection, string $path): string
{
    fwrite($connection, "GET {$path} HTTP/1.1\r\nHost: localhost\r\n\r\n");
    $length = 0;
    while (($line = fgets($connection)) !== "\r\n") {
        $length =
            sscanf($line ?: throw new \RuntimeException('The server hung up'), 'Content-Length: %d')[0] ?? $length;
    }
    return (string) stream_get_contents($connection, $length);
}

/**
 * Sends requests at a steady pace, each on its own connection, for as long as the spin lasts.
 *
 * @param list<resource> $connections
 * @return list<float> how many milliseconds each waited, in rising order
 */
function waits_beside_spin(array $connections, int $milliseconds): array
{
    $waits = [];
    $probe = static function (mixed $connection) use (&$waits): void {
        $start = hrtime(true);
        get($connection, '/');
        $waits[] = (hrtime(true) - $start) / 1e6;
    };
    phasync::run(static function () use ($connections, $milliseconds, $probe): void {
        $spin = phasync::go(get(...), [array_pop($connections), "/spin?ms={$milliseconds}"]);
        do {
            phasync::sleep(0.007);
            phasync::go($probe, [array_pop($connections)]);
        } while (!$spin->isTerminated() && $connections !== []);
    });
    sort($waits);
    return $waits;
}

function measure(string $label, string $interval, int $count, int $milliseconds): void
{
    $module = getenv('MODULE') ?: \dirname(__DIR__) . '/modules/phasync.so';
    $settings = ['-d', "extension={$module}", '-d', "phasync.preempt_interval={$interval}"];
    $pipes = [];
    $serve = [
        \dirname(__DIR__) . '/php/bin/phasync',
        'serve',
        __DIR__ . '/hello.php',
        '--listen',
        '0',
        '--workers',
        '1',
    ];
    $command = [PHP_BINARY, '-d', 'display_startup_errors=0', ...$settings, ...$serve, '--max-connections', "{$count}"];
    $server = proc_open($command, [1 => ['pipe', 'w']], $pipes);
    try {
        $address = str_replace('Listening on http', 'tcp', trim((string) fgets($pipes[1])));
        $connections = [];
        for ($opened = 0; $opened < $count; ++$opened) {
            $connections[] = stream_socket_client($address) ?: throw new \RuntimeException('No server');
        }
        $replies = array_map(static fn(mixed $connection): \Fiber => phasync::go(
            get(...),
            [$connection, '/'],
        ), $connections);
        $answered = \count(array_keys(array_map(phasync::await(...), $replies), "Hello, world!\n", strict: true));
        $waits = waits_beside_spin($connections, $milliseconds);
        $median = $waits[intdiv(\count($waits), 2)];
        printf(
            "%-20s %6d of %-6d %9d %9.1f ms %9.1f ms\n",
            $label,
            $answered,
            $count,
            \count($waits),
            $median,
            max($waits),
        );
        if ($answered < $count) {
            throw new \RuntimeException('Not every connection was answered');
        }
    } finally {
        proc_terminate($server, 9); // It has nothing left to drain.
        proc_close($server);
    }
}

if (!\extension_loaded('phasync')) {
    fail('The demo needs the extension: run it with `make demo`.');
}
$wanted = max(2, (int) ($argv[1] ?? 10_000));
$milliseconds = max(1, (int) ($argv[2] ?? 2000));
$files = raise_limits();
$count = min($wanted, $files - SPARE_FILES);
if ($count < $wanted) {
    echo "The hard limit on open files is {$files}, so this uses {$count} connections and not {$wanted}.\n";
}
echo
    "{$count} connections to one process. One asks it to spin for {$milliseconds} ms, and others say hello meanwhile.\n\n"
;
printf("%-20s %16s %9s %12s %12s\n", '', 'answered', 'requests', 'median wait', 'longest wait');
phasync::run(measure(...), ['with preemption', '0.02', $count, $milliseconds], timeout: 120);
phasync::run(measure(...), ['without preemption', '0', $count, $milliseconds], timeout: 120);
