<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages\Kept;

/**
 * The files that kept boots have read or tested. Scripts are looked at as often as OPcache does, and the rest each time.
 *
 * @internal
 */
final class Dependencies
{
    /** Until this second, a file is so new that OPcache may have its last version, or a change would not show. */
    public int $settlesAt = 0;

    /** Whether a script has changed that OPcache does not look at. Only a reset tells when that runs in its new form. */
    public bool $isAheadOfCache = false;

    private readonly int $interval;
    private readonly bool $isCacheBlind;
    private int $checkedAt = 0;
    /** @var array<string, array{string, string, mixed}> each with its test, its path and the answer */
    private array $scripts = [];
    /** @var array<string, array{string, string, mixed}> */
    private array $others = [];

    public function __construct()
    {
        $isCached = filter_var(ini_get('opcache.enable_cli'), \FILTER_VALIDATE_BOOL);
        $this->isCacheBlind = $isCached && !filter_var(ini_get('opcache.validate_timestamps'), \FILTER_VALIDATE_BOOL);
        $this->interval = $isCached ? min(60, (int) ini_get('opcache.revalidate_freq')) : 0;
    }

    /**
     * @param list<string> $scripts
     * @param list<array{string, string}> $tests
     */
    public function add(array $scripts, array $tests = []): void
    {
        clearstatcache();
        foreach ($scripts as $path) {
            $this->scripts[$path] ??= $this->record('read', $path);
        }
        foreach ($tests as [$test, $path]) {
            // An autoloader asks for each file before it includes that.
            if (\array_key_exists((string) realpath($path), $this->scripts) && $test !== 'read') {
                $this->scripts["{$test} {$path}"] ??= $this->record($test, $path);
            } else {
                $this->others["{$test} {$path}"] ??= $this->record($test, $path);
            }
        }
    }

    public function haveChanged(): bool
    {
        clearstatcache();
        if (time() >= ($this->checkedAt + $this->interval)) {
            $this->checkedAt = time();
            if (self::differ($this->scripts)) {
                $this->isAheadOfCache = $this->isCacheBlind;
                return true;
            }
        }
        return self::differ($this->others);
    }

    /** @return array{string, string, mixed} */
    private function record(string $test, string $path): array
    {
        $changed = $test === 'read' && file_exists($path) ? (int) filectime($path) : 0;
        if (str_starts_with($path, \dirname(__DIR__, 4))) {
            $changed = 0;
        }
        $this->settlesAt = max($this->settlesAt, min($changed, time()) + $this->interval + 2);
        return [$test, $path, self::ask($test, $path)];
    }

    /** @param array<string, array{string, string, mixed}> $files */
    private static function differ(array $files): bool
    {
        foreach ($files as $file) {
            if (self::ask($file[0], $file[1]) !== $file[2]) {
                return true;
            }
        }
        return false;
    }

    private static function ask(string $test, string $path): mixed
    {
        if ($test === 'read') {
            return file_exists($path) ? [filectime($path), fileinode($path)] : null;
        }
        /** @var callable-string $test */
        return $test($path);
    }
}
