<?php

declare(strict_types=1);

namespace phasync\Http;

use Closure;
use phasync\Http\Internal\Exchange;

use function phasync\ext\check_http_head;

/** What a handler answers. One whose body is a string or a file may be sent any number of times. */
final class Response
{
    /**
     * Sends a file, events or a WebSocket in place of the body.
     *
     * @internal
     * @var ?Closure(Exchange, self): void
     */
    public ?Closure $sender = null;

    /**
     * Without a Content-Type it is plain text. The server works out the length.
     *
     * @param string|iterable<mixed, string> $body an iterable is sent piece by piece, at the client's pace
     * @param array<array-key, string|int|float|list<string|int|float>> $headers a list is sent as a line for each value
     * @param string $reason the words after the status, if not the usual ones
     */
    public function __construct(
        public readonly string|iterable $body = '',
        public readonly int $status = 200,
        public readonly array $headers = [],
        public readonly string $reason = '',
    ) {
        if (($headers || $status !== 200 || $reason !== '') && \function_exists('phasync\ext\check_http_head')) {
            check_http_head($status, $headers, $reason);
        }
    }

    /** @param array<array-key, string|int|float|list<string|int|float>> $headers */
    public static function json(mixed $value, int $status = 200, array $headers = []): self
    {
        $flags = JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE | JSON_PRESERVE_ZERO_FRACTION;
        return new self(json_encode($value, $flags), $status, self::over([
            'Content-Type' => 'application/json',
        ], $headers));
    }

    /**
     * The file, with its type, its validators and the range that is asked for; or 404.
     *
     * Any file that the process can read is sent. For a path that the client has chosen, use Handler::files().
     *
     * @param array<array-key, string|int|float|list<string|int|float>> $headers
     */
    public static function file(string $path, int $status = 200, array $headers = []): self
    {
        $response = new self('', $status, $headers);
        $response->sender = static function (Exchange $exchange, self $it) use ($path): void {
            $exchange->sendFile($it->status, $it->headers, $path);
        };
        return $response;
    }

    /**
     * Server-sent events. A string is an event's data.
     *
     * @param iterable<mixed, string|Event> $events
     * @param array<array-key, string|int|float|list<string|int|float>> $headers
     */
    public static function events(iterable $events, array $headers = []): self
    {
        // The last has nginx pass each event on at once.
        $usual = ['Content-Type' => 'text/event-stream', 'Cache-Control' => 'no-cache', 'X-Accel-Buffering' => 'no'];
        $response = new self($events, 200, self::over($usual, $headers));
        $response->sender = static function (Exchange $exchange, self $it) use ($events): void {
            $format = static fn(string|Event $event): string => (string) (
                is_string($event) ? new Event($event) : $event
            );
            if ($exchange->begin($it->status, $it->headers, '', Exchange::EVENTS)) {
                $exchange->writeAll($events, $format);
            }
        };
        return $response;
    }

    /**
     * Opens a WebSocket, which lasts until $fn and all that it starts have ended. Any other request gets 426.
     *
     * @param Closure(WebSocket): mixed $fn
     * @param array<array-key, string|int|float|list<string|int|float>> $headers such as Sec-WebSocket-Protocol
     */
    public static function websocket(Closure $fn, array $headers = []): self
    {
        $response = new self('', 200, $headers);
        $response->sender = static function (Exchange $exchange, self $it) use ($fn): void {
            $socket = WebSocket::open($exchange, $it->headers);
            if ($socket !== null) {
                $fn($socket);
            }
        };
        return $response;
    }

    /**
     * A copy in which these replace the headers of the same names.
     *
     * @param array<array-key, string|int|float|list<string|int|float>> $headers
     */
    public function withHeaders(array $headers): self
    {
        $response = new self($this->body, $this->status, self::over($this->headers, $headers), $this->reason);
        $response->sender = $this->sender;
        return $response;
    }

    /**
     * @param array<array-key, string|int|float|list<string|int|float>> $old
     * @param array<array-key, string|int|float|list<string|int|float>> $new
     * @return array<array-key, string|int|float|list<string|int|float>>
     */
    private static function over(array $old, array $new): array
    {
        return $new === [] ? $old : array_diff_ukey($old, $new, strcasecmp(...)) + $new;
    }
}
