<?php

declare(strict_types=1);

namespace phasync\Console\Supervision;

/**
 * Notices when a source file under a directory is changed, added or removed. It polls, which works on any mount.
 *
 * @internal
 */
final class Watcher
{
    private const INTERVAL = 0.25;
    private const SOURCE = '/^\.env|^composer\.lock$|^[^.].*\.(php|phtml|inc|twig|html|ini|ya?ml|xml|neon)$/sD';
    /** The files and folders that tools and frameworks write to. */
    private const SKIPPED = '/^\.|^(vendor|node_modules|storage|var|cache)$/D';

    /** @var array<string, array{string, string}> each file's times and size, if they can be relied on, and its hash */
    private array $files = [];

    public function __construct(
        private readonly string $directory,
    ) {
        $this->files = $this->scan($directory);
    }

    /** Waits for a change, and returns a file that it was to. */
    public function next(): string
    {
        $hashes = static fn(array $files): array => array_map(static fn(array $file): mixed => $file[1], $files);
        do {
            \phasync::sleep(self::INTERVAL);
            clearstatcache();
            $old = $hashes($this->files);
            $new = $hashes($this->files = $this->scan($this->directory));
            $changed = array_key_first(array_diff_assoc($new, $old) + array_diff_key($old, $new));
        } while ($changed === null);
        return (string) $changed;
    }

    /** @return array<string, array{string, string}> */
    private function scan(string $directory): array
    {
        $files = [];
        $names = @scandir($directory);
        foreach ($names === false ? [] : $names as $name) {
            $path = "{$directory}/{$name}";
            if (preg_match(self::SOURCE, $name) === 1 && is_file($path) && ($about = stat($path)) !== false) {
                // PHP has times in whole seconds, so a young file can change again with no sign of it.
                $stamp = $about['ctime'] >= (time() - 1) ? '' : "{$about['ctime']} {$about['size']} {$about['ino']}";
                $isKnown = $stamp !== '' && $stamp === ($this->files[$path][0] ?? null);
                $files[$path] = $isKnown ? $this->files[$path] : [$stamp, (string) @hash_file('xxh3', $path)];
            } elseif (preg_match(self::SKIPPED, $name) === 0 && is_dir($path) && !is_link($path)) {
                $files += $this->scan($path);
            }
        }
        return $files;
    }
}
