<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Generator;
use phasync\Http\Request;
use phasync\Http\RequestException;
use phasync\Http\Response;
use phasync\Http\UploadedFile;
use Psr\Http\Message\ResponseInterface;
use Psr\Http\Message\ServerRequestFactoryInterface;
use Psr\Http\Message\ServerRequestInterface;
use Psr\Http\Message\StreamFactoryInterface;
use Psr\Http\Message\StreamInterface;
use Psr\Http\Message\UploadedFileFactoryInterface;

/**
 * Between our requests and responses and those of PSR-7.
 *
 * As under PHP-FPM, the body has arrived when the application starts, and that of a multipart form is empty.
 *
 * @internal
 */
final class Psr15
{
    private const PIECE = 65_536;
    /** A longer body of a request goes to a file, and one of a reply is sent in pieces. */
    private const IN_MEMORY = 262_144;

    /** @var \Closure(ServerRequestInterface): ResponseInterface */
    private readonly \Closure $application;
    private readonly ServerRequestFactoryInterface $requests;
    private readonly StreamFactoryInterface $streams;
    private readonly UploadedFileFactoryInterface $uploads;

    /** @param array<array-key, object> $factories */
    public function __construct(object $application, array $factories)
    {
        if (!method_exists($application, 'handle')) {
            throw new \TypeError('Argument $application must be a PSR-15 RequestHandlerInterface, not '
            . $application::class);
        }
        /** @var \Closure(ServerRequestInterface): ResponseInterface $handle */
        $handle = $application->handle(...);
        $this->application = $handle;
        $this->requests = self::pick($factories, ServerRequestFactoryInterface::class);
        $this->streams = self::pick($factories, StreamFactoryInterface::class);
        $this->uploads = self::pick($factories, UploadedFileFactoryInterface::class);
    }

    public function handle(Request $request): Response
    {
        try {
            $converted = $this->request($request);
        } catch (\InvalidArgumentException $error) {
            throw new RequestException($error->getMessage(), 400, $error);
        }
        return self::response(($this->application)($converted));
    }

    /**
     * @template T of object
     * @param array<array-key, object> $factories
     * @param class-string<T> $interface
     * @return T
     */
    private static function pick(array $factories, string $interface): object
    {
        foreach ($factories as $factory) {
            if ($factory instanceof $interface) {
                return $factory;
            }
        }
        throw new \TypeError("Argument \$factories must include a {$interface}");
    }

    private function request(Request $request): ServerRequestInterface
    {
        /** @var array<string, list<string>> $headers by their names in lower case */
        $headers = [];
        /** @var array<string, string> $names as they were first spelt */
        $names = [];
        foreach ($request->headers() as [$name, $value]) {
            $key = strtolower($name);
            $headers[$key][] = $value;
            $names[$key] ??= $name;
        }
        $local = $request->local();
        $host = $headers['host'][0] ?? $local ?? 'localhost';
        $server = self::serverParameters($request, $host, $local ?? '');
        $uri = "{$server['REQUEST_SCHEME']}://{$host}" . ($request->path === '*' ? '' : $server['REQUEST_URI']);
        $converted = $this->requests
            ->createServerRequest($request->method, $uri, $server)
            ->withProtocolVersion(substr((string) $server['SERVER_PROTOCOL'], 5))
            ->withCookieParams(Form::cookies(implode('; ', $headers['cookie'] ?? [])));
        if ($request->query !== '') {
            $converted = $converted->withQueryParams($request->parameters());
        }
        // Some factories fill in headers from the process's own $_SERVER.
        foreach ($converted->getHeaders() as $name => $_) {
            if (!isset($headers[strtolower((string) $name)])) {
                $converted = $converted->withoutHeader((string) $name);
            }
        }
        foreach ($headers as $key => $values) {
            $converted = $converted->withHeader($names[$key], \count($values) === 1 ? $values[0] : $values);
        }

        $type = implode(', ', $headers['content-type'] ?? []);
        $isMultipart = Form::isMultipart($type);
        if ($isMultipart || Form::isUrlEncoded($type)) {
            $converted = $converted
                ->withParsedBody($request->form())
                ->withUploadedFiles($request->parsedForm()->inputs($this->file(...)));
        }
        $arrived = $isMultipart ? '' : $request->arrivedBody();
        if ($arrived === '') {
            return $converted; // A new request's body is empty, and most libraries open its stream only on demand.
        }
        return $converted->withBody($this->body($arrived === null ? $request->stream() : [$arrived]));
    }

    /** @return array<string, string|int|float> */
    private static function serverParameters(Request $request, string $host, string $local): array
    {
        $server = [
            'REQUEST_METHOD' => $request->method,
            'REQUEST_URI' => $request->target(),
            'QUERY_STRING' => $request->query,
            'SERVER_PROTOCOL' => $request->protocol(),
            'SERVER_NAME' => (string) preg_replace('/:\d*$/D', '', $host),
            'SERVER_PORT' => substr((string) strrchr($local, ':'), 1),
            'REMOTE_ADDR' => $request->ip() ?? '',
            'REMOTE_PORT' => substr((string) strrchr($request->peer() ?? '', ':'), 1),
            'REQUEST_SCHEME' => $scheme = $request->scheme(),
            'REQUEST_TIME' => time(),
            'REQUEST_TIME_FLOAT' => microtime(true),
        ];
        return $scheme === 'https' ? $server + ['HTTPS' => 'on'] : $server;
    }

    private function file(UploadedFile $file, int $error): object
    {
        if ($error !== UPLOAD_ERR_OK) {
            return $this->uploads->createUploadedFile($this->streams->createStream(), 0, $error, $file->name, '');
        }
        $stream = $this->streams->createStreamFromFile($file->path);
        return $this->uploads->createUploadedFile($stream, $file->size, $error, $file->name, $file->type);
    }

    /** @param iterable<string> $pieces */
    private function body(iterable $pieces): StreamInterface
    {
        $spool = fopen('php://temp/maxmemory:' . self::IN_MEMORY, 'w+b');
        assert($spool !== false, 'It starts in memory');
        foreach ($pieces as $piece) {
            if (fwrite($spool, $piece) !== strlen($piece)) {
                throw new \RuntimeException("Cannot write the request's body to a temporary file");
            }
        }
        rewind($spool);
        return $this->streams->createStreamFromResource($spool);
    }

    private static function response(ResponseInterface $response): Response
    {
        $body = $response->getBody();
        /** @var array<string, list<string>> $headers */
        $headers = $response->getHeaders();
        // The size that a pipe or a socket reports is not its length.
        $size = $body->isSeekable() ? $body->getSize() : null;
        if ($size !== null && $size <= self::IN_MEMORY) {
            return new Response((string) $body, $response->getStatusCode(), $headers, $response->getReasonPhrase());
        }
        if ($body->isSeekable()) {
            $body->rewind();
        }
        if ($size !== null && !$response->hasHeader('content-length')) {
            $headers['Content-Length'] = $size;
        }
        return new Response(self::pieces($body), $response->getStatusCode(), $headers, $response->getReasonPhrase());
    }

    /** @return Generator<int, string> */
    private static function pieces(StreamInterface $body): Generator
    {
        while (!$body->eof()) {
            $piece = $body->read(self::PIECE);
            if ($piece !== '') {
                yield $piece;
            } elseif (!$body->eof()) {
                \phasync::sleep(0.01); // PSR-7 has no way to wait for a stream that does not block.
            }
        }
    }
}
