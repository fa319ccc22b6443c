<?php

declare(strict_types=1);

namespace examples;

use phasync;
use phasync\TimeoutException;

/** The open connections of a server, and how to end them without losing a request. */
final class Connections
{
    /** For a request that is on its way when the server stops, and for a client to read its last reply. */
    private const GRACE_SECONDS = 1.0;

    /** Whether each reply is the last on its connection. */
    public static bool $draining = false;

    /** @var array<int, array{resource, string}> by id: each, and what has come of its next request */
    private static array $open = [];

    public static function count(): int
    {
        return \count(self::$open);
    }

    /** @param resource $client */
    public static function add(mixed $client, string &$buffer): void
    {
        self::$open[(int) $client] = [$client, &$buffer];
    }

    /** @param resource $client */
    public static function close(mixed $client): void
    {
        unset(self::$open[(int) $client]);
        fclose($client);
    }

    /**
     * Waits for the client to hang up. A close with unread data is a reset, which can overtake the last reply.
     *
     * @param resource $client
     */
    public static function linger(mixed $client): void
    {
        stream_socket_shutdown($client, STREAM_SHUT_WR);
        $deadline = now() + self::GRACE_SECONDS;
        try {
            do {
                @fread(phasync::readable($client, max(0, $deadline - now())), 65_536);
            } while (!feof($client) && now() < $deadline);
        } catch (TimeoutException) {
            return;
        }
    }

    /** A busy connection ends with its next reply. One that stays idle through the grace is shut. */
    public static function drain(): void
    {
        self::$draining = true;
        $deadline = now() + self::GRACE_SECONDS;
        while (self::$open !== [] && now() < $deadline) {
            phasync::sleep(0.01);
        }
        foreach (self::$open as [$client, $buffer]) {
            if ($buffer === '') {
                stream_socket_shutdown($client, STREAM_SHUT_RD);
            }
        }
    }
}
