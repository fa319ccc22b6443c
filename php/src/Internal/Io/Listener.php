<?php

declare(strict_types=1);

namespace phasync\Internal\Io;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;

/**
 * Takes a connection from a listening socket without blocking.
 *
 * @internal
 */
#[LoopCode]
enum Listener
{
    /** Another process took the connection, or the client gave up. */
    case Empty;

    /** There is no descriptor or memory for it, so the socket stays readable. */
    case Exhausted;

    /** @return resource|self the connection, non-blocking */
    public static function accept(mixed $server): mixed
    {
        $server = Argument::stream($server, 'server');
        if (stream_get_meta_data($server)['blocked']) {
            // Another process can take the connection between PHP's poll() and its accept().
            stream_set_blocking($server, enable: false);
        }
        $problem = '';
        set_error_handler(static function (int $_level, string $message) use (&$problem): bool {
            $problem = $message;
            return true;
        });
        try {
            $connection = stream_socket_accept($server, 0);
        } finally {
            restore_error_handler();
        }
        if ($connection === false) {
            return self::classify($problem);
        }
        stream_set_blocking($connection, enable: false);
        return $connection;
    }

    private static function classify(string $problem): self
    {
        return match (1) {
            preg_match('/timed out|temporarily unavailable|connection abort|interrupted/i', $problem) => self::Empty,
            preg_match('/open files|file descriptors|buffer space|memory/i', $problem) => self::Exhausted,
            default => throw new \RuntimeException($problem),
        };
    }
}
