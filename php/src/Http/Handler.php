<?php

declare(strict_types=1);

namespace phasync\Http;

use Closure;
use phasync\Http\Internal\DocumentRoot;
use phasync\Http\Internal\Psr15;

/** Ready-made handlers. */
final class Handler
{
    /**
     * Serves the files under $root, and a directory's index.html: never a dotfile, PHP source or anything outside.
     *
     * @param ?Closure(Request): Response $otherwise takes every other request, which without it gets 404 or 405
     * @return Closure(Request): Response
     */
    public static function files(string $root, ?Closure $otherwise = null): Closure
    {
        $files = new DocumentRoot($root);
        $otherwise ??= static fn(Request $request): Response => (
            DocumentRoot::isRead($request)
                ? new Response("Not Found\n", 404)
                : new Response("Method Not Allowed\n", 405, ['Allow' => 'GET, HEAD'])
        );
        // The Dispatcher checks what $otherwise returns, which may have answered by itself.
        return static fn(Request $request): mixed => $files->serve($request) ?? $otherwise($request);
    }

    /**
     * Runs a PSR-15 application.
     *
     * @param object $application a RequestHandlerInterface
     * @param object ...$factories PSR-17 factories of server requests, streams and uploaded files, as one object or several
     * @return Closure(Request): Response
     */
    public static function psr15(object $application, object ...$factories): Closure
    {
        return (new Psr15($application, $factories))->handle(...);
    }
}
