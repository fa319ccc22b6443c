<?php

declare(strict_types=1);

namespace phasync\Http;

use Closure;

use function phasync\ext\check_http_head;

/** What a handler answers. One whose body is a string or a file may be sent any number of times. */
final class Response
{
    /** @internal */
    public bool $areEvents = false;

    /** @internal the file's path, or the WebSocket's closure */
    public string|Closure|null $source = null;

    /** @var array<array-key, mixed> most replies have the very headers of the one before */
    private static array $checked = [];

    /**
     * Without a Content-Type it is plain text. The server works out the length.
     *
     * @param string|iterable<mixed, string|\Stringable> $body an iterable is sent piece by piece, at the client's pace
     * @param array<array-key, string|int|float|list<string|int|float>> $headers a list is sent as a line for each value
     * @param string $reason the words after the status, if not the usual ones
     */
    public function __construct(
        public readonly string|iterable $body = '',
        public readonly int $status = 200,
        public readonly array $headers = [],
        public readonly string $reason = '',
    ) {
        if ($headers !== self::$checked && \count($headers) > 0 || $status !== 200 || $reason !== '') {
            if (\function_exists('phasync\ext\check_http_head')) {
                check_http_head($status, $headers, $reason);
            }
            self::$checked = $headers;
        }
    }

    /**
     * $value as JSON, with that Content-Type.
     *
     * @param array<array-key, string|int|float|list<string|int|float>> $headers
     */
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
        $response->source = $path;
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
        $response->areEvents = true;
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
        $response->source = $fn;
        return $response;
    }

    /**
     * For a page: sends this in the place of its own reply, with the cookies and other headers that it has set so far.
     *
     * It returns when the reply has ended or the client has left. What the page prints is dropped.
     */
    public function send(): void
    {
        $page = \function_exists('phasync\ext\request_page') ? \phasync\ext\request_page() : null;
        if (!\is_object($page)) {
            throw new \LogicException(
                'send() is for a page of phasync serve, without --isolation=process. A handler returns its Response',
            );
        }
        // @mago-expect analysis:ambiguous-object-method-access The page's class is above this one.
        $page->respond($this);
    }

    /**
     * A copy in which these replace the headers of the same names.
     *
     * @param array<array-key, string|int|float|list<string|int|float>> $headers
     */
    public function withHeaders(array $headers): self
    {
        $response = new self($this->body, $this->status, self::over($this->headers, $headers), $this->reason);
        [$response->areEvents, $response->source] = [$this->areEvents, $this->source];
        return $response;
    }

    /**
     * @param array<array-key, string|int|float|list<string|int|float>> $old
     * @param array<array-key, string|int|float|list<string|int|float>> $new
     * @return array<array-key, string|int|float|list<string|int|float>>
     */
    private static function over(array $old, array $new): array
    {
        if ($new === []) {
            return $old;
        }
        $names = array_flip(array_map(static fn(int|string $name): string => strtolower(
            (string) $name,
        ), array_keys($new)));
        foreach ($old as $key => $value) {
            // Those of a page are whole lines, in a list.
            $name = \is_int($key) && \is_string($value) ? explode(':', $value, 2)[0] : (string) $key;
            if (isset($names[strtolower($name)])) {
                unset($old[$key]);
            }
        }
        return $old + $new;
    }
}
