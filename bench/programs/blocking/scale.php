<?php

// Operations whose cost must not follow the number of those who wait.

declare(strict_types=1);

namespace bench\blocking;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/runtime.php';

/** Sleeps of 1 to 2 ms. The clock runs from when the last coroutine has started until the first one ends. */
function timers(int $count, int $coroutines): array
{
    $fired = 0;
    $start = null;
    $cost = null;
    $ended = concurrently($coroutines, static function (int $index) use (
        $count,
        $coroutines,
        &$fired,
        &$start,
        &$cost,
    ) {
        $start = $index === ($coroutines - 1) ? cpu() : null;
        while ($fired < $count) {
            \usleep(1000 + ((($index + $fired) * 7919) % 1000));
            if ($start !== null && ++$fired === $count) {
                $cost = cost($start, $count);
            }
        }
        return 1;
    });
    expect([$coroutines, $count + $coroutines - 1], [$ended, $fired], 'Coroutines and sleeps');
    return $cost;
}

function pair(): array
{
    return stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
}

/** Round trips over one socket, while a coroutine waits to read from each of $connections others. */
function idle(int $count, int $connections): array
{
    $sockets = array_merge(...array_map(static fn() => pair(), range(1, intdiv($connections, 2))));
    [$near, $far] = pair();
    $cost = null;
    $bytes = concurrently($connections + 2, static function (int $index) use ($count, $sockets, $near, $far, &$cost) {
        if (isset($sockets[$index])) {
            return \strlen(fread($sockets[$index], 1));
        }
        if ($index === \count($sockets)) {
            for ($i = 0; $i < $count; ++$i) {
                \fwrite($far, \fread($far, 1));
            }
            return 0;
        }
        $start = cpu();
        for ($i = 0, $bytes = 0; $i < $count; ++$i) {
            \fwrite($near, 'x');
            $bytes += \strlen(\fread($near, 1));
        }
        $cost = cost($start, $count);
        array_map(static fn(mixed $socket) => fwrite($socket, 'x'), $sockets);
        return $bytes;
    });
    expect($count + $connections, $bytes, 'Bytes');
    return $cost;
}

main(__NAMESPACE__, run(...));
