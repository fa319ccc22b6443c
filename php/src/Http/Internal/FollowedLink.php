<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Request;
use phasync\Http\Response;

/**
 * A link that leads out of a document root, and whose files are served all the same. None of them runs as a script.
 *
 * @internal
 */
final class FollowedLink
{
    private readonly string $prefix;
    private readonly DocumentRoot $target;

    /** @param string $name its path from the root, or from the working directory */
    public function __construct(string $root, string $name)
    {
        $root = rtrim($root, '/');
        $inRoot = trim(str_starts_with($name, "{$root}/") ? substr($name, strlen($root)) : $name, '/');
        if (!is_link("{$root}/{$inRoot}") || !is_dir("{$root}/{$inRoot}")) {
            throw new \RuntimeException(
                "--follow-link takes a link to a directory, such as storage, and {$root}/{$inRoot} is none",
            );
        }
        $this->prefix = "/{$inRoot}/";
        $this->target = new DocumentRoot("{$root}/{$inRoot}");
    }

    /** Null unless the request reads one of its files. */
    public function serve(Request $request): ?Response
    {
        $found = str_starts_with($request->path, $this->prefix) && DocumentRoot::isRead($request)
            ? $this->target->resolve(substr($request->path, strlen($this->prefix) - 1))
            : null;
        return $found === null || $found['directory'] ? null : $this->target->serveFound($request, $found);
    }
}
