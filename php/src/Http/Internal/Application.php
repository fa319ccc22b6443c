<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use phasync\ext\HttpServer;
use phasync\Http\Internal\Pages\Directory;
use phasync\Http\Internal\Pages\Pool;
use phasync\Http\Options;
use phasync\Http\Request;

use function phasync\ext\scripts_protect;

/**
 * What a server serves: a handler, a file that returns one, or a directory; and its other sites. Each worker loads it for itself.
 *
 * @internal
 */
final class Application
{
    private readonly Closure|string $source;
    private readonly ?DocumentRoot $static;
    /** @var array<string, string> the document roots that run scripts, by host; '' is for any other */
    private readonly array $roots;
    /** @var list<string> the paths of the links that may lead out of a root */
    private readonly array $links;

    public function __construct(
        Closure|string $source,
        private readonly Options $options,
    ) {
        if (is_string($source) && !is_readable($source)) {
            throw new \RuntimeException("Cannot read {$source}: name a file that returns a handler, or a directory");
        }
        if ($options->static !== null && !is_dir($options->static)) {
            throw new \RuntimeException("--static takes a directory, and {$options->static} is none");
        }
        foreach ((array) $options->sendfile as $folder) {
            if (!is_dir($folder)) {
                throw new \RuntimeException("--sendfile takes a directory, and {$folder} is none");
            }
        }
        $roots = (is_string($source) && is_dir($source) ? ['' => $source] : []) + self::sites((array) $options->site);
        if ($options->isolation === 'process' && $roots === []) {
            throw new \ValueError('--isolation=process is for a directory of scripts: phasync serve public/');
        }
        $all = array_values($options->static === null ? $roots : [$options->static, ...$roots]);
        $this->links = array_map(
            static fn(string $name): string => self::link($all, $name),
            (array) $options->followLink,
        );
        $this->static = $options->static === null ? null : new DocumentRoot($options->static);
        $this->roots = array_map(static fn(string $root): string => (new DocumentRoot($root))->path, $roots);
        $this->source = is_string($source) ? Process::absolute($source) : $source;
    }

    /** Where its code is. */
    public function directory(): string
    {
        return match (true) {
            !is_string($this->source) => (string) getcwd(),
            is_dir($this->source) => $this->source,
            default => dirname($this->source),
        };
    }

    /** @return list<string> the files and directories that a worker must be able to read */
    public function paths(): array
    {
        return array_values(array_filter([$this->source, $this->static?->path, ...$this->roots], is_string(...)));
    }

    public function hasPages(): bool
    {
        return $this->roots !== [];
    }

    /** For a worker. Most scripts run in their document root, and each switch to another directory costs system calls. */
    public function moveToRoot(): void
    {
        if (is_string($this->source) && is_dir($this->source) && $this->static === null) {
            chdir($this->source);
        }
    }

    /** Mounts the document roots, and returns the handler of what the server does not answer by itself. */
    public function load(HttpServer $server): Closure
    {
        // A start or a reload says that these files are whole, and they are compiled only once.
        scripts_protect(false);
        $directories = [];
        if ($this->static !== null) {
            $server->mount('', $this->static->path, false, $this->links);
            $directories[] = null;
        }
        $pool = $this->roots === [] ? null : Pool::of($this->options->isolation);
        if ($pool !== null && isset($this->roots[''])) {
            // No code of the application's runs in this worker, so the timer would wake for nothing.
            \phasync\ext\set_preempt_function(null);
        }
        foreach ($this->roots as $host => $root) {
            $directories[] = $directory = new Directory($root, $pool, $this->options->keepBoot);
            $server->mount($host, $directory->root->path, true, $this->links);
        }
        /** @var Closure(Request): \phasync\Http\Response $handler */
        $handler = match (true) {
            !is_string($this->source) => $this->source,
            isset($this->roots['']) => DocumentRoot::refuse(...),
            default => self::require($this->source),
        };
        scripts_protect(true);
        if ($this->roots === []) {
            return $handler;
        }
        return static function (Request $request) use ($server, $directories, $handler): mixed {
            $script = $server->script($request->id);
            return $script === null ? $handler($request) : $directories[$script[1]]?->run($request, $script);
        };
    }

    /**
     * @param array<string> $sites each is HOST=DIR
     * @return array<string, string>
     */
    private static function sites(array $sites): array
    {
        $roots = [];
        foreach ($sites as $site) {
            [$host, $root] = array_map(trim(...), Text::split($site, '='));
            $host = rtrim(strtolower($host), '.');
            if (preg_match('/^(\*\.)?(?!\d+$)[a-z\d_.-]+$/D', $host) !== 1 || $root === '') {
                throw new \ValueError(
                    "--site takes a name in ASCII and a directory, such as blog.example.com=/srv/blog, not \"{$site}\"",
                );
            }
            if (isset($roots[$host])) {
                throw new \ValueError("--site names {$host} twice");
            }
            $roots[$host] = is_dir($root)
                ? $root
                : throw new \RuntimeException("--site takes a directory, and {$root} is none");
        }
        return $roots;
    }

    /**
     * Returns the path in a URL of a link that is in one of the roots.
     *
     * @param list<string> $roots
     * @param string $name its path from the root, or from the working directory
     */
    private static function link(array $roots, string $name): string
    {
        $link = null;
        foreach ($roots as $root) {
            $root = rtrim($root, '/');
            $inRoot = trim(str_starts_with($name, "{$root}/") ? substr($name, strlen($root)) : $name, '/');
            $link = "{$root}/{$inRoot}";
            if (is_link($link) && file_exists($link)) {
                return '/' . (string) preg_replace('~^(\./)+~', '', $inRoot);
            }
        }
        throw $link === null
            ? new \ValueError('--follow-link is for a document root: a directory, or --static')
            : new \RuntimeException("--follow-link takes a link, such as uploads, and {$link} is none");
    }

    private static function require(string $path): Closure
    {
        // OPcache would remember where a link led before a deployment moved it.
        $real = realpath($path);
        // In no class, and with no variable of ours.
        /** @var Closure(string): mixed $require */
        $require = Closure::bind(static fn(): mixed => require (string) func_get_arg(0), null, null);
        $handler = $require($real === false ? $path : $real);
        if (is_callable($handler)) {
            return $handler(...);
        }
        $hint = match (true) {
            is_object($handler) && method_exists($handler, 'handle')
                => '. Pass a PSR-15 application to Handler::psr15()',
            basename($path) === 'index.php' => '. To serve it as PHP-FPM would, name its directory',
            default => '',
        };
        $given = $handler === 1 ? 'nothing' : get_debug_type($handler);
        throw new \RuntimeException(
            "{$path} must return a handler, such as fn (Request \$request) => new Response('Hello'), and returns {$given}{$hint}",
        );
    }
}
