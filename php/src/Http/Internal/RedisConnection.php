<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Internal\Io\Io;
use phasync\Internal\Loop;
use phasync\Semaphore;
use phasync\TimeoutException;

/**
 * As much of Redis's protocol as publishing and subscribing take. Each failure is a RuntimeException.
 *
 * It relies on blocking calls that park, and so on the extension.
 *
 * @internal
 */
final class RedisConnection
{
    /** Seconds: for a connection, a write or a reply; and of silence before a PING. */
    private const PATIENCE = 5;

    /** @var resource */
    private readonly mixed $socket;
    private readonly Semaphore $writing;

    /** @param list<string> $credentials the arguments of AUTH */
    public function __construct(string $address, #[\SensitiveParameter] array $credentials)
    {
        $code = 0;
        $why = '';
        $context = stream_context_create(['socket' => ['tcp_nodelay' => true]]);
        $socket = @stream_socket_client($address, $code, $why, self::PATIENCE, context: $context);
        if ($socket === false) {
            throw new \RuntimeException($why === '' ? 'cannot connect' : (string) $why);
        }
        $this->socket = $socket;
        $this->writing = new Semaphore();
        stream_set_timeout($socket, self::PATIENCE);
        $this->send($credentials === [] ? self::command('PING') : self::command('AUTH', ...$credentials));
        $this->read();
    }

    public static function command(string ...$words): string
    {
        $encode = static fn(string $word): string => '$' . strlen($word) . "\r\n{$word}\r\n";
        return '*' . count($words) . "\r\n" . implode('', array_map($encode, $words));
    }

    public function send(string $commands): void
    {
        if ($this->writing->with(fn(): int|false => @fwrite($this->socket, $commands)) !== strlen($commands)) {
            throw new \RuntimeException('the connection was lost');
        }
    }

    /** The next reply or message, for however long that takes while the server answers a PING. */
    public function next(): mixed
    {
        try {
            Loop::$current->io->await($this->socket, Io::READABLE, self::PATIENCE);
        } catch (TimeoutException) {
            $this->send(self::command('PING'));
        }
        return $this->read();
    }

    /** Also for the workers that have inherited it. */
    public function close(): void
    {
        @stream_socket_shutdown($this->socket, STREAM_SHUT_RDWR);
    }

    private function read(): mixed
    {
        $line = (string) @fgets($this->socket, 4096);
        $rest = substr($line, 1, -2);
        if (!str_ends_with($line, "\r\n")) {
            throw new \RuntimeException(feof($this->socket) ? 'the connection was lost' : 'it does not answer');
        }
        if ($line[0] === '*') {
            for ($items = []; count($items) < (int) $rest;) {
                $items[] = $this->read();
            }
            return $items;
        }
        if ($line[0] === '$' && (int) $rest >= 0) {
            $text = (string) @stream_get_contents($this->socket, (int) $rest + 2);
            return strlen($text) === ((int) $rest + 2)
                ? substr($text, 0, -2)
                : throw new \RuntimeException('the connection was lost');
        }
        return str_contains('+:$', $line[0])
            ? $rest
            : throw new \RuntimeException($line[0] === '-' ? $rest : 'it is not Redis');
    }
}
