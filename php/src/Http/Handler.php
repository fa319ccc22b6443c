<?php

declare(strict_types=1);

namespace phasync\Http;

use Closure;
use phasync\Http\Internal\DocumentRoot;
use phasync\Http\Internal\Pages\Body;
use phasync\Http\Internal\Pages\Booted;
use phasync\Http\Internal\Pages\Directory;
use phasync\Http\Internal\Pages\Handover;
use phasync\Http\Internal\Pages\Page;
use phasync\Http\Internal\Pages\Pool;
use phasync\Http\Internal\Pages\ServerClient;
use phasync\Http\Internal\Pages\Settings;
use phasync\Http\Internal\Psr15;

/** Ready-made handlers. */
final class Handler
{
    /**
     * Runs $fn as a page: superglobals in, header() and echo out. Statics and globals are the worker's.
     *
     * @param Closure(): mixed $fn
     * @return Closure(Request): ?Response
     */
    public static function classic(Closure $fn): Closure
    {
        Settings::preparePages();
        $server = Settings::serverOf($fn);
        return Handover::around(static fn(Request $request): ?Response => (new Page(
            $request,
            new ServerClient($request),
        ))->run($fn, $server, Body::of($request)));
    }

    /**
     * Serves a document root as Apache and PHP-FPM would: its files, its scripts, its .htaccess, and index.php for any other path.
     *
     * @param ?string $isolation `isolate`, or `process` for a pool of processes; by default the loaded extensions decide
     * @return Closure(Request): ?Response
     */
    public static function directory(string $root, ?string $isolation = null): Closure
    {
        return Handover::around((new Directory($root, Pool::of($isolation)))->handle(...));
    }

    /**
     * As classic(), with an application that $boot has booted. No other request has it meanwhile, and it is rolled back afterwards.
     *
     * @param Closure(): callable $boot boots an application, and returns the page that handles a request with it
     * @param int $maxRequests after so many, an application is dropped
     * @param int $maxIdle how many are kept while no request has them
     * @return Closure(Request): ?Response
     */
    public static function booted(Closure $boot, int $maxRequests = 1000, int $maxIdle = 256): Closure
    {
        Settings::preparePages();
        return Handover::around((new Booted($boot, Settings::serverOf($boot), $maxRequests, $maxIdle))->handle(...));
    }

    /**
     * Serves the files under $root, and a directory's index.html: never a dotfile, PHP source or what .htaccess forbids.
     *
     * @param ?Closure(Request): ?Response $otherwise takes every other request, which without it gets 404 or 405
     * @return Closure(Request): ?Response
     */
    public static function files(string $root, ?Closure $otherwise = null): Closure
    {
        $files = new DocumentRoot($root);
        $otherwise ??= DocumentRoot::refuse(...);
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
