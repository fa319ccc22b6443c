<?php

declare(strict_types=1);

namespace phasync\Console\Supervision;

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
    private const TIMEOUT = 5;

    private const MAX_LINE = 4096;

    /** What has been received. It is parsed up to $offset. */
    private string $buffer = '';
    private int $offset = 0;

    /** @var resource */
    private readonly mixed $socket;
    private readonly Semaphore $writing;

    /** @param list<string> $credentials the arguments of AUTH */
    public function __construct(string $address, #[\SensitiveParameter] array $credentials)
    {
        $code = 0;
        $why = '';
        $context = stream_context_create(['socket' => ['tcp_nodelay' => true]]);
        // Only a warning says why TLS has failed.
        $warnings = [];
        set_error_handler(static function (int $_, string $message) use (&$warnings): bool {
            $warnings[] = preg_replace(['/^\w+\(\): /', '/\s+/'], ['', ' '], $message);
            return true;
        });
        try {
            $socket = stream_socket_client($address, $code, $why, self::TIMEOUT, context: $context);
        } finally {
            restore_error_handler();
        }
        if ($socket === false) {
            $why = $why === '' ? $warnings[0] ?? 'cannot connect' : (string) $why;
            $cure = '. Its certificate is not trusted: name its authority in openssl.cafile or SSL_CERT_FILE';
            throw new \RuntimeException($why . (str_contains($why, 'certificate verify failed') ? $cure : ''));
        }
        $this->socket = $socket;
        $this->writing = new Semaphore();
        stream_set_read_buffer($socket, 0);
        stream_set_timeout($socket, self::TIMEOUT);
        $this->send($credentials === [] ? self::command('PING') : self::command('AUTH', ...$credentials));
        $this->read();
    }

    public static function command(string ...$words): string
    {
        $command = '*' . \count($words) . "\r\n";
        foreach ($words as $word) {
            $command .= '$' . \strlen($word) . "\r\n{$word}\r\n";
        }
        return $command;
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
        if ($this->hasUnread()) {
            return $this->read();
        }
        try {
            Loop::$current->io->await($this->socket, Io::READABLE, self::TIMEOUT);
        } catch (TimeoutException) {
            $this->send(self::command('PING'));
        }
        return $this->read();
    }

    /** Returns true if the next reply has begun to arrive. */
    public function hasUnread(): bool
    {
        return $this->offset < \strlen($this->buffer);
    }

    /** Closes the connection, also for the workers that have inherited it. */
    public function close(): void
    {
        @stream_socket_shutdown($this->socket, STREAM_SHUT_RDWR);
    }

    private function read(): mixed
    {
        $end = \strpos($this->buffer, "\r\n", $this->offset);
        while ($end === false) {
            if ((\strlen($this->buffer) - $this->offset) > self::MAX_LINE) {
                throw new \RuntimeException('it is not Redis');
            }
            $this->receive();
            $end = \strpos($this->buffer, "\r\n", $this->offset);
        }
        $type = $this->buffer[$this->offset];
        $rest = \substr($this->buffer, $this->offset + 1, $end - $this->offset - 1);
        $this->offset = $end + 2;
        if ($type === '*') {
            for ($items = []; \count($items) < (int) $rest;) {
                $items[] = $this->read();
            }
            return $items;
        }
        if ($type === '$' && (int) $rest >= 0) {
            $length = (int) $rest;
            while (\strlen($this->buffer) < ($this->offset + $length + 2)) {
                $this->receive();
            }
            $text = \substr($this->buffer, $this->offset, $length);
            $this->offset += $length + 2;
            return $text;
        }
        // A user who may not PING has still been answered.
        return str_contains('+:$', $type) || preg_match("/^-NOPERM .*'ping'/", $type . $rest) === 1
            ? $rest
            : throw new \RuntimeException($type === '-' ? $rest : 'it is not Redis');
    }

    private function receive(): void
    {
        $data = (string) @fread($this->socket, 65_536);
        if ($data === '') {
            throw new \RuntimeException(feof($this->socket) ? 'the connection was lost' : 'it does not answer');
        }
        if ($this->offset > 0) {
            [$this->buffer, $this->offset] = [\substr($this->buffer, $this->offset), 0];
        }
        $this->buffer .= $data;
    }
}
