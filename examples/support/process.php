<?php

declare(strict_types=1);

namespace examples;

/** Raises the limits that many connections reach, and returns how many files may be open. */
function raise_limits(): int
{
    ini_set('memory_limit', '-1'); // Each Fiber counts 16 KiB against it.
    if (!\function_exists('posix_setrlimit')) {
        return 1024;
    }
    $hard = posix_getrlimit()['hard openfiles'];
    $hard = \is_int($hard) ? $hard : 1 << 20;
    return posix_setrlimit(POSIX_RLIMIT_NOFILE, $hard, $hard) ? $hard : 1024;
}

/** Seconds on the monotonic clock. */
function now(): float
{
    return hrtime(true) / 1e9;
}

function fail(string $message): never
{
    fwrite(STDERR, "{$message}\n");
    exit(2);
}

/**
 * Listens on 127.0.0.1, and prints where. Port 0 takes any free one.
 *
 * @return resource
 */
function listen(?string $port, string $usage): mixed
{
    if ($port === null || preg_match('/^\d{1,5}$/D', $port) !== 1 || (int) $port > 65_535) {
        fail("Usage: {$usage}");
    }
    raise_limits();
    $context = stream_context_create(['socket' => ['backlog' => 65_535, 'tcp_nodelay' => true]]);
    $reason = '';
    $server = @stream_socket_server("tcp://127.0.0.1:{$port}", error_message: $reason, context: $context);
    if ($server === false) {
        fail("Cannot listen on port {$port}: {$reason}");
    }
    stream_set_blocking($server, enable: false);
    echo 'Listening on http://', stream_socket_get_name($server, remote: false), "\n";
    return $server;
}
