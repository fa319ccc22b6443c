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
        $host = $request->header('host') ?? $request->local() ?? 'localhost';
        $uri = $request->scheme() . "://{$host}" . ($request->path === '*' ? '' : $request->target());
        $converted = $this->requests
            ->createServerRequest($request->method, $uri, self::serverParameters($request, $host))
            ->withProtocolVersion(substr($request->protocol(), 5))
            ->withQueryParams($request->parameters())
            ->withCookieParams($request->cookies());
        // Some factories fill in headers from the process's own $_SERVER.
        foreach (array_keys($converted->getHeaders()) as $name) {
            $converted = $converted->withoutHeader((string) $name);
        }
        foreach ($request->headers() as [$name, $value]) {
            $converted = $converted->withAddedHeader($name, $value);
        }

        $type = $request->header('content-type') ?? '';
        if (Form::isMultipart($type) || Form::isUrlEncoded($type)) {
            $converted = $converted
                ->withParsedBody($request->form())
                ->withUploadedFiles($this->files($request->files()));
        }
        return $converted->withBody($this->body(Form::isMultipart($type) ? [] : $request->stream()));
    }

    /** @return array<string, string|int|float> */
    private static function serverParameters(Request $request, string $host): array
    {
        $port = static fn(?string $address): string => substr((string) strrchr($address ?? '', ':'), 1);
        return (
            [
                'REQUEST_METHOD' => $request->method,
                'REQUEST_URI' => $request->target(),
                'QUERY_STRING' => $request->query,
                'SERVER_PROTOCOL' => $request->protocol(),
                'SERVER_NAME' => (string) preg_replace('/:\d*$/D', '', $host),
                'SERVER_PORT' => $port($request->local()),
                'REMOTE_ADDR' => $request->ip() ?? '',
                'REMOTE_PORT' => $port($request->peer()),
                'REQUEST_SCHEME' => $request->scheme(),
                'REQUEST_TIME' => time(),
                'REQUEST_TIME_FLOAT' => microtime(true),
            ] + ($request->scheme() === 'https' ? ['HTTPS' => 'on'] : [])
        );
    }

    /**
     * @param array<array-key, mixed> $files
     * @return array<array-key, mixed>
     */
    private function files(array $files): array
    {
        array_walk_recursive($files, function (mixed &$file): void {
            assert($file instanceof UploadedFile, 'Each leaf is a file');
            $stream = $this->streams->createStreamFromFile($file->path);
            $file = $this->uploads->createUploadedFile($stream, $file->size, UPLOAD_ERR_OK, $file->name, $file->type);
        });
        /** @var array<array-key, mixed> */
        return $files;
    }

    /** @param iterable<string> $pieces */
    private function body(iterable $pieces): StreamInterface
    {
        $spool = fopen('php://temp/maxmemory:262144', 'w+b');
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
        if ($size !== null && $size <= self::PIECE) {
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
