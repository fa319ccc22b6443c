<?php

declare(strict_types=1);

namespace examples;

/** The little of HTTP/1.1 that the example servers share. Nothing here waits. */
final class Http
{
    /** Of a request's head and body together. */
    public const MOST_BYTES = 65_536;

    /** For a request to arrive whole once it has begun, and for its reply to leave. */
    public const REQUEST_SECONDS = 10.0;

    /** Between the requests of a connection. */
    public const IDLE_SECONDS = 120.0;

    private const REASONS = [
        200 => 'OK',
        400 => 'Bad Request',
        404 => 'Not Found',
        408 => 'Request Timeout',
        411 => 'Length Required',
        413 => 'Content Too Large',
        431 => 'Request Header Fields Too Large',
    ];

    private function __construct(
        public readonly string $method = 'GET',
        public readonly string $path = '',
        public readonly string $query = '',
        public readonly bool $keepAlive = false,
        /** The status to refuse it with, if it is not a request that can be served. */
        public readonly ?int $refusal = null,
    ) {}

    public static function refused(int $status): self
    {
        return new self(refusal: $status);
    }

    /** Takes one request off the front of $buffer. Null if it has not all come. */
    public static function take(string &$buffer): ?self
    {
        $end = strpos($buffer, "\r\n\r\n");
        if ($end === false || $end > self::MOST_BYTES) {
            return \strlen($buffer) > self::MOST_BYTES ? self::refused(431) : null;
        }
        $head = substr($buffer, 0, $end + 2);
        $line = [];
        if (preg_match('~^\s*([A-Z]+) (/[^?\s]*)\??(\S*) HTTP/1\.([01])\r\n~', $head, $line) !== 1) {
            return self::refused(400);
        }
        $head = strtolower($head);
        $length = self::header($head, 'content-length') ?? '0';
        $refusal = match (true) {
            self::header($head, 'transfer-encoding') !== null => 411,
            preg_match('/^\d+$/D', $length) !== 1 => 400,
            (float) $length > (self::MOST_BYTES - $end) => 413,
            default => null,
        };
        if ($refusal !== null) {
            return self::refused($refusal);
        }
        if (\strlen($buffer) < ($end + 4 + (int) $length)) {
            return null;
        }
        $buffer = substr($buffer, $end + 4 + (int) $length);
        $keepAlive = $line[4] === '1' && !str_contains(self::header($head, 'connection') ?? '', 'close');
        return new self($line[1], $line[2], $line[3], $keepAlive);
    }

    /** The `ms` of the query, if it is a whole number up to a minute. */
    public function milliseconds(): ?int
    {
        $found = [];
        return preg_match('/(?:^|&)ms=(\d{1,5})(?:&|$)/', $this->query, $found) === 1 && (int) $found[1] <= 60_000
            ? (int) $found[1]
            : null;
    }

    public function reply(int $status, ?string $body = null, bool $last = false): string
    {
        $body ??= self::REASONS[$status] . "\n";
        return (
            "HTTP/1.1 {$status} "
            . self::REASONS[$status]
            . "\r\nContent-Type: text/plain\r\nContent-Length: "
            . \strlen($body)
            . ($this->keepAlive && !$last ? "\r\n\r\n" : "\r\nConnection: close\r\n\r\n")
            . ($this->method === 'HEAD' ? '' : $body)
        );
    }

    private static function header(string $head, string $name): ?string
    {
        $start = strpos($head, "\r\n{$name}:");
        if ($start === false) {
            return null;
        }
        $start += \strlen($name) + 3;
        return trim(substr($head, $start, strcspn($head, "\r", $start)));
    }
}
