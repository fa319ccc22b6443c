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
    /** Another process took the connection, or the client gave up or failed its TLS handshake. */
    case Empty;

    /** There is no descriptor or memory for it, or the cause is unknown, so the socket stays readable. */
    case Exhausted;

    /** EINTR, EAGAIN, EPROTO, ECONNABORTED and ETIMEDOUT, by Linux's numbers. */
    private const PASSING = [4, 11, 71, 103, 110];

    /** EBADF, EINVAL, ENOTSOCK and EOPNOTSUPP. */
    private const NOT_LISTENING = [9, 22, 88, 95];

    /** @return resource|self the connection, non-blocking */
    public static function accept(mixed $server): mixed
    {
        $server = Argument::stream($server, 'server');
        if (stream_get_meta_data($server)['blocked']) {
            // Another process can take the connection between PHP's poll() and its accept().
            stream_set_blocking($server, enable: false);
        }
        $problems = [];
        set_error_handler(static function (int $_level, string $message) use (&$problems): bool {
            $problems[] = $message;
            return true;
        });
        try {
            $connection = stream_socket_accept($server, 0);
        } finally {
            restore_error_handler();
        }
        if ($connection === false) {
            // A handshake that fails has a warning of its own, and leaves any number in errno.
            return \count($problems) > 1 ? self::Empty : self::classify($problems[0] ?? '');
        }
        stream_set_blocking($connection, enable: false);
        return $connection;
    }

    private static function classify(string $problem): self
    {
        return match (true) {
            self::names($problem, self::PASSING) => self::Empty,
            self::names($problem, self::NOT_LISTENING) => throw new \RuntimeException($problem),
            default => self::Exhausted,
        };
    }

    /**
     * PHP gives the error only as text, which is in the language of the locale.
     *
     * @param list<int> $errors
     */
    private static function names(string $problem, array $errors): bool
    {
        if (\function_exists('posix_strerror')) {
            foreach ($errors as $error) {
                if (str_ends_with($problem, ': ' . posix_strerror($error))) {
                    return true;
                }
            }
        }
        return false;
    }
}
