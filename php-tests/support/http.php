<?php

declare(strict_types=1);

require_once __DIR__ . '/Program.php';

/** Starts a server of examples/ on a free port, and returns it and its address. */
function start_example(string $name, string ...$arguments): array
{
    $server = new Program(Program::command(__DIR__ . "/../../examples/{$name}.php", '0', ...$arguments));
    return [$server, 'tcp://' . $server->expect('Listening on http://(\S+)')];
}

function connect(string $address): mixed
{
    $connection = stream_socket_client($address);
    stream_set_timeout($connection, 30);
    return $connection;
}

function ask(mixed $connection, string $path): mixed
{
    @fwrite($connection, "GET {$path} HTTP/1.1\r\nHost: test\r\n\r\n");
    return $connection;
}

/** The next reply as "200 body", with " (last)" if it closes the connection; "closed" if there is none. */
function reply(mixed $connection): string
{
    $head = @stream_get_line($connection, 4096, "\r\n\r\n");
    $found = [];
    if ($head === false || preg_match('~^HTTP/1\.1 (\d+) .*Content-Length: (\d+)~s', $head, $found) !== 1) {
        return feof($connection) && !$head ? 'closed' : 'no reply: ' . var_export($head, true);
    }
    $body = rtrim(stream_get_contents($connection, (int) $found[2]));
    return "{$found[1]} {$body}" . (str_contains($head, 'Connection: close') ? ' (last)' : '');
}

function has_reply(mixed $connection): bool
{
    [$read, $none] = [[$connection], null];
    return stream_select($read, $none, $none, 0) > 0;
}

function open_files(int $process): int
{
    return count(scandir("/proc/{$process}/fd")) - 2;
}
