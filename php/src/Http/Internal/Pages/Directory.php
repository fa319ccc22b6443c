<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Internal\DocumentRoot;
use phasync\Http\Request;
use phasync\Http\Response;

/**
 * Finds what a request to a document root is for: a file, a script, or else index.php.
 *
 * @internal
 */
final class Directory
{
    private readonly DocumentRoot $root;
    /** @var array<string, string> */
    private readonly array $server;

    public function __construct(
        string $path,
        private readonly ?Forks $forks,
    ) {
        $given = new DocumentRoot($path);
        // A worker has the classes of one release, so it stays with that when a deployment moves the link.
        $real = $given->resolve('/')['real'] ?? $given->path;
        $this->root = $forks === null ? new DocumentRoot(Upkeep::$roots[$given->path] = $real) : $given;
        $this->server = Settings::server($real, "{$real}/index.php");
        $forks === null ? Settings::prepareScripts() : Settings::preparePages();
    }

    public function handle(Request $request): ?Response
    {
        $found = $this->root->resolve($request->path);
        if ($found !== null && $found['directory']) {
            $index = $this->script("{$request->path}/index.php");
            if ($index !== null && !str_ends_with($request->path, '/')) {
                return DocumentRoot::addSlash($request);
            }
            $script = $index;
        } else {
            $script = self::isScript($found) ? $found : null;
        }
        $file = $script === null && $found !== null && DocumentRoot::isRead($request)
            ? $this->root->serveFound($request, $found)
            : null;
        $script ??= $file === null ? $this->script('/index.php') : null;
        return $script === null ? $file ?? DocumentRoot::refuse($request) : $this->run($request, $script);
    }

    /** @param ?array{real: string, directory: bool, name: string, rest: string} $found */
    private static function isScript(?array $found): bool
    {
        return (
            $found !== null
            && !$found['directory']
            && str_ends_with($found['name'], '.php')
            && str_ends_with($found['real'], '.php')
        );
    }

    /** @return ?array{real: string, directory: bool, name: string, rest: string} */
    private function script(string $path): ?array
    {
        $found = $this->root->resolve($path);
        return self::isScript($found) ? $found : null;
    }

    /** @param array{real: string, directory: bool, name: string, rest: string} $script */
    private function run(Request $request, array $script): ?Response
    {
        $server = $this->server;
        $server['SCRIPT_FILENAME'] = $script['real'];
        $server['SCRIPT_NAME'] = $script['name'];
        $server['DOCUMENT_URI'] = $server['PHP_SELF'] = $script['name'] . $script['rest'];
        if ($script['rest'] !== '') {
            $server['PATH_INFO'] = $script['rest'];
        }
        if ($this->forks !== null) {
            // A fork has no classes of an older release, so it follows a link that has moved.
            $server['DOCUMENT_ROOT'] = $this->root->resolve('/')['real'] ?? $server['DOCUMENT_ROOT'];
        }
        $body = Body::of($request);
        return $this->forks === null
            ? (new Page($request, new ServerClient($request)))->run($script['real'], $server, $body)
            : $this->forks->run($request, $script['real'], $server, $body);
    }
}
