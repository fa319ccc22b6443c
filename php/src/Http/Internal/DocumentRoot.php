<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Request;
use phasync\Http\Response;

use function phasync\ext\resolve_http_path;

/**
 * A directory that is open to the web. No path leads out of it or to a dotfile, and PHP source is never sent.
 *
 * @internal
 */
final class DocumentRoot
{
    /** Also what editors and deployments leave beside a script: `x.php~`, `x.php.bak`, `#x.php#`. */
    private const SOURCE = '/\.(php\d?|phps|pht|phtml|phar|inc)(\W[^\/]*)?$/iD';

    /** It may be a link that a deployment moves. */
    public readonly string $path;

    public function __construct(string $path)
    {
        Requirements::extension();
        if (!is_dir($path)) {
            throw new \ValueError("{$path} is not a directory");
        }
        $this->path = str_starts_with($path, '/') ? $path : (string) getcwd() . "/{$path}";
    }

    public static function isRead(Request $request): bool
    {
        return $request->method === 'GET' || $request->method === 'HEAD';
    }

    /** For a request that nothing answers. */
    public static function refuse(Request $request): Response
    {
        return self::isRead($request) ? new Response("Not Found\n", 404) : new Response("Method Not Allowed\n", 405, [
                'Allow' => 'GET, HEAD',
            ]);
    }

    /** For a directory, or its page's relative links would lead to its parent. */
    public static function addSlash(Request $request): Response
    {
        // Two slashes in front would name another host.
        $location = '/' . ltrim("{$request->path}/", '/') . ($request->query === '' ? '' : "?{$request->query}");
        return new Response('', 301, ['Location' => $location]);
    }

    /**
     * Where a request's path leads, if anywhere that may be reached.
     *
     * `real` has no link in it. `name` is the decoded part of the path that led there, and `rest` went on past a file.
     *
     * @return ?array{real: string, directory: bool, name: string, rest: string}
     */
    public function resolve(string $path): ?array
    {
        $found = resolve_http_path($this->path, $path);
        return (
            $found === null
                ? null
                : ['real' => $found[0], 'name' => $found[1], 'rest' => $found[2], 'directory' => $found[3]]
        );
    }

    /** Null unless the request reads a static file. */
    public function serve(Request $request): ?Response
    {
        $found = self::isRead($request) ? $this->resolve($request->path) : null;
        return $found === null ? null : $this->serveFound($request, $found);
    }

    /** @param array{real: string, directory: bool, name: string, rest: string} $found where a GET or HEAD leads */
    public function serveFound(Request $request, array $found): ?Response
    {
        $isDirectory = $found['directory'];
        if ($isDirectory) {
            $found = $this->resolve("{$request->path}/index.html");
        }
        if ($found === null || $found['directory'] || $found['rest'] !== '') {
            return null;
        }
        if (preg_match(self::SOURCE, $found['name']) !== 0 || preg_match(self::SOURCE, $found['real']) !== 0) {
            return null;
        }
        if ($isDirectory && !str_ends_with($request->path, '/')) {
            return self::addSlash($request);
        }
        return Response::file($found['real']);
    }
}
