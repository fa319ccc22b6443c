<?php

// Calls that are hooked, and that never have to wait.

declare(strict_types=1);

namespace bench\blocking;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/runtime.php';

function socket(int $count): array
{
    [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    $message = str_repeat('x', 64);
    $start = cpu();
    for ($i = 0, $bytes = 0; $i < $count; ++$i) {
        \fwrite($near, $message);
        $bytes += \strlen(\fread($far, 64));
    }
    expect(64 * $count, $bytes, 'Bytes');
    return cost($start, $count);
}

/** A new file, and so one in the page cache. It is not beside the code, whose file system may be a remote one. */
function scratch_file(int $size): string
{
    $path = tempnam(sys_get_temp_dir(), 'phasync-bench');
    register_shutdown_function(unlink(...), $path);
    file_put_contents($path, str_repeat('x', $size));
    return $path;
}

function file_read(int $count): array
{
    $file = fopen(scratch_file(128 * 8192), 'r');
    $start = cpu();
    for ($i = 0, $bytes = 0; $i < $count; ++$i) {
        if (($i % 128) === 0) {
            rewind($file);
        }
        $bytes += \strlen(\fread($file, 8192));
    }
    expect(8192 * $count, $bytes, 'Bytes');
    return cost($start, $count);
}

function whole_file(int $count): array
{
    $path = scratch_file(1024);
    $start = cpu();
    for ($i = 0, $bytes = 0; $i < $count; ++$i) {
        $bytes += \strlen(\file_get_contents($path));
    }
    expect(1024 * $count, $bytes, 'Bytes');
    return cost($start, $count);
}

main(__NAMESPACE__, run(...));
