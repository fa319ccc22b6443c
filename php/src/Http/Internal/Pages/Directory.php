<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Internal\DocumentRoot;
use phasync\Http\Request;
use phasync\Http\Response;

/**
 * Runs the scripts of a document root.
 *
 * @internal
 */
final class Directory
{
    /** Applications look for "Apache" here to learn that their .htaccess is obeyed. WordPress then offers pretty permalinks. */
    private const SOFTWARE = 'phasync (compatible; Apache/2.4)';

    public readonly DocumentRoot $root;
    /** @var array<string, string> */
    private readonly array $server;
    /** @var array<string, Kept\Realms> for the front controller, by its path */
    private array $kept = [];

    public function __construct(
        string $path,
        private readonly ?Pool $pool,
        private readonly bool $keepsBoot = true,
    ) {
        $this->root = new DocumentRoot($path);
        $this->server = ['SERVER_SOFTWARE' => self::SOFTWARE] + Settings::server($path, "{$path}/index.php");
        if ($pool === null) {
            Settings::prepareScripts();
        }
    }

    public function handle(Request $request): ?Response
    {
        $found = $this->root->route($request, runsScripts: true);
        return \is_array($found) ? $this->run($request, $found) : $found;
    }

    /** @param array{'script', int, string, string, string, list<string>} $script see route_http_head() */
    public function run(Request $request, array $script): ?Response
    {
        [, , $root, $name, $pathInfo, $variables] = $script;
        $server = $this->server;
        for ($at = 0; $at < \count($variables); $at += 2) {
            $server[$variables[$at]] = $variables[$at + 1];
        }
        $server['DOCUMENT_ROOT'] = $root;
        $server['SCRIPT_FILENAME'] = $file = $root . $name;
        $server['SCRIPT_NAME'] = $name;
        $server['DOCUMENT_URI'] = $server['PHP_SELF'] = $name . $pathInfo;
        if ($pathInfo !== '') {
            $server['PATH_INFO'] = $pathInfo;
        }
        $body = Body::of($request);
        if ($this->keepsBoot && $this->pool === null && $name === '/index.php') {
            return ($this->kept[$file] ?? $this->keep($file))->run($request, $server, $body);
        }
        return $this->pool === null
            ? (new Page($request, new ServerClient($request)))->run($file, $server, $body)
            : $this->pool->run($request, $server, $body);
    }

    /** A root that is a link has another front controller after each deployment. */
    private function keep(string $file): Kept\Realms
    {
        array_map(static fn(Kept\Realms $old) => $old->close(), $this->kept);
        $this->kept = [$file => new Kept\Realms($file)];
        return $this->kept[$file];
    }
}
