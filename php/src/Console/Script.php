<?php

declare(strict_types=1);

namespace phasync\Console;

use phasync\Http\Internal\Process;

/**
 * A command-line script with its arguments, and what PHP would start it with.
 *
 * @internal
 */
final class Script
{
    /** @var non-empty-list<string> `$argv` */
    public readonly array $words;

    /** With its links unresolved, so that a copy which starts after a deployment follows `current` anew. */
    private readonly string $directory;

    /** @param list<string> $words */
    public function __construct(array $words)
    {
        // `phasync run php artisan queue:work`
        if (\count($words) > 1 && !is_file($words[0]) && preg_match('/^php[\d.]*$/D', $words[0]) === 1) {
            array_shift($words);
        }
        if ($words === []) {
            throw new \ValueError('Name a PHP script: phasync run --copies 20 artisan queue:work');
        }
        if (!is_file($words[0]) || !is_readable($words[0])) {
            throw new \ValueError("There is no script {$words[0]} that can be read, from " . (string) getcwd());
        }
        $this->words = $words;
        $this->directory = Process::absolute('.');
    }

    /** @return array{string, string} the file and the working directory, as they are now */
    public function locate(): array
    {
        clearstatcache(true);
        $path = str_starts_with($this->words[0], '/') ? $this->words[0] : "{$this->directory}/{$this->words[0]}";
        $resolve = static fn(string $path): string => \is_string($real = realpath($path)) ? $real : $path;
        return [$resolve($path), $resolve($this->directory)];
    }

    /** @return array<array-key, mixed> what `$_SERVER` starts as */
    public function server(): array
    {
        return (
            array_fill_keys(['PHP_SELF', 'SCRIPT_NAME', 'SCRIPT_FILENAME', 'PATH_TRANSLATED'], $this->words[0])
            + ['DOCUMENT_ROOT' => '', 'argv' => $this->words, 'argc' => \count($this->words)]
            + getenv()
        );
    }
}
