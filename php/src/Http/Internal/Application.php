<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use phasync\Http\Handler;
use phasync\Http\Request;

use function phasync\ext\scripts_protect;

/**
 * What a server serves: a handler, a file that returns one, or a directory. Each worker loads it for itself.
 *
 * @internal
 */
final class Application
{
    private readonly Closure|string $source;
    /** @var list<FollowedLink> */
    private readonly array $links;

    /** @param list<string> $links */
    public function __construct(
        Closure|string $source,
        private readonly ?string $static,
        private readonly string $isolation,
        array $links,
    ) {
        if ($isolation === 'process' && !(is_string($source) && is_dir($source))) {
            throw new \ValueError('--isolation=process is for a directory of scripts: phasync serve public/');
        }
        if (is_string($source) && !is_readable($source)) {
            throw new \RuntimeException("Cannot read {$source}: name a file that returns a handler, or a directory");
        }
        if ($static !== null && !is_dir($static)) {
            throw new \RuntimeException("--static takes a directory, and {$static} is none");
        }
        $root = $static ?? (is_string($source) && is_dir($source) ? $source : null);
        $this->links = array_map(
            static fn(string $name): FollowedLink => new FollowedLink(
                $root ?? throw new \ValueError('--follow-link is for a document root: a directory, or --static'),
                $name,
            ),
            $links,
        );
        $this->source = is_string($source) && !str_starts_with($source, '/')
            ? (string) getcwd() . "/{$source}"
            : $source;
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

    /** For a worker. Most scripts run in their document root, and each switch to another directory costs system calls. */
    public function moveToRoot(): void
    {
        if (is_string($this->source) && is_dir($this->source) && $this->static === null) {
            chdir($this->source);
        }
    }

    public function load(): Closure
    {
        // A start or a reload says that these files are whole, and they are compiled only once.
        scripts_protect(false);
        /** @var Closure(Request): \phasync\Http\Response $handler */
        $handler = match (true) {
            !is_string($this->source) => $this->source,
            is_dir($this->source) => Handler::directory($this->source, $this->isolation),
            default => self::require($this->source),
        };
        scripts_protect(true);
        $handler = $this->static === null ? $handler : Handler::files($this->static, $handler);
        foreach ($this->links as $link) {
            $handler = static fn(Request $request): mixed => $link->serve($request) ?? $handler($request);
        }
        return $handler;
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
