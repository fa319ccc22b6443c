<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

/**
 * How a process outside a server, such as a job or a command, publishes to the servers of its project on this machine.
 *
 * Each listens on an abstract Unix socket that is named after the project's directory. Any user can reach such a socket,
 * so both ends ask the kernel who the other is. A connection carries a byte, a frame of Link's, and a byte in reply.
 *
 * @internal
 * @mago-expect lint:no-error-control-operator
 */
final class Servers
{
    /** How many servers a project can have at once. */
    public const MOST = 8;

    /** From a server: it has passed the message to Redis. To a server: another has, so one that uses Redis has it. */
    public const BRIDGED = 'R';
    public const LOCAL = '.';

    public const TIMEOUT = 5;

    /** The nearest directory that has composer.json. Without one it is that directory, or the one above `public` and its like. */
    public static function projectOf(string $directory): string
    {
        if (\is_string($real = @realpath($directory))) {
            $directory = $real;
        }
        for ($above = $directory; $above !== \dirname($above); $above = \dirname($above)) {
            if (@is_file("{$above}/composer.json")) {
                return $above;
            }
        }
        return \in_array(basename($directory), ['public', 'web', 'bin'], true) ? \dirname($directory) : $directory;
    }

    public static function address(string $project, int $place): string
    {
        return "unix://\0phasync-topics-" . sha1($project) . "-{$place}";
    }

    /**
     * Root, this process's user, whoever owns the project, or one of $others.
     *
     * @param resource $socket
     * @param list<int> $others
     */
    public static function trusts(mixed $socket, string $project, array $others = []): bool
    {
        $own = \function_exists('posix_geteuid') ? posix_geteuid() : @fileowner('/proc/self/');
        return \in_array(\phasync\ext\peer_user($socket), [0, $own, @fileowner($project), ...$others], true);
    }

    /** Returns null once a server has the message, and else why none has. Throws if one that is there does not take it. */
    public static function publish(string $name, string $text): ?string
    {
        if (!\extension_loaded('phasync')) {
            return 'reaching a server from outside needs the phasync extension, which is not loaded';
        }
        $given = (string) getenv('PHASYNC_PROJECT');
        $project = self::projectOf($given === '' ? \dirname(get_included_files()[0] ?? '.') : $given);
        $replies = '';
        for ($place = 0; $place < self::MOST; ++$place) {
            $socket = self::quietly(static fn(): mixed => stream_socket_client(
                self::address($project, $place),
                timeout: self::TIMEOUT,
            ));
            if (!\is_resource($socket) || !self::trusts($socket, $project)) {
                continue;
            }
            stream_set_timeout($socket, self::TIMEOUT);
            $message =
                (str_contains($replies, self::BRIDGED) ? self::BRIDGED : self::LOCAL) . Link::frame($name, $text);
            $reply = (string) self::quietly(static fn(): mixed => fwrite($socket, $message) === false
                ? ''
                : fread($socket, 1));
            $replies .= $reply !== ''
                ? $reply
                : throw new \RuntimeException(
                    "The server of {$project} has not taken the message for the topic {$name}. Its log may say why",
                );
        }
        return $replies === ''
            ? "no server of {$project} runs on this machine, as root, this user or the directory's owner"
            : null;
    }

    /** A framework's error handler would throw for each place that is empty. */
    private static function quietly(\Closure $call): mixed
    {
        set_error_handler(static fn(): bool => true);
        try {
            return $call();
        } finally {
            restore_error_handler();
        }
    }
}
