<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/**
 * Makes the command's PHP fit to be a server, and says what the machine allows it.
 *
 * @internal
 * @mago-expect lint:no-ini-set
 */
final class Process
{
    private const RESTARTED = 'phasync_restarted';

    /** With this, the extension has set php.ini's limits aside for pages: see src/sapi/command.rs. */
    private const LIMIT_PAGES_ONLY = 'phasync.limit_pages_only';

    /** @var array<string, string> each working directory as the shell has named it, by its real path */
    private static array $directories = [];

    /**
     * May start PHP again in this process, with the same arguments. What the user has given with -d wins.
     *
     * @param string $application the path of what is to be served, or its name
     * @param list<string> $more settings to start it again for, each as NAME=VALUE
     */
    public static function prepare(string $application, array $more = []): void
    {
        if (!is_dir($application) && get_cfg_var(self::LIMIT_PAGES_ONLY) === '1') {
            self::restoreLimits();
        }
        $settings = [...self::missingSettings(), ...$more];
        if ($settings !== [] && get_cfg_var(self::RESTARTED) === false && function_exists('pcntl_exec')) {
            pcntl_exec(PHP_BINARY, [
                ...array_map(
                    static fn(string $setting): string => "-d{$setting}",
                    [...$settings, self::RESTARTED . '=1'],
                ),
                ...self::words(),
            ]);
        }
        // PHP's own default is meant for one request.
        if (get_cfg_var('memory_limit') === false) {
            ini_set('memory_limit', '1G');
        }
        $hard = self::fileLimit('hard');
        if (function_exists('posix_setrlimit')) {
            posix_setrlimit(POSIX_RLIMIT_NOFILE, $hard, $hard);
        }
    }

    /**
     * This PHP, with the options that the user has given it.
     *
     * @return list<string>
     */
    public static function php(): array
    {
        $options = array_slice(self::words(), 0, -max(1, (int) ($_SERVER['argc'] ?? 1)));
        return [
            PHP_BINARY,
            ...array_diff($options, ['-d' . self::RESTARTED . '=1', '-d' . self::LIMIT_PAGES_ONLY . '=1']),
        ];
    }

    /**
     * Those of the settings that PHP was started with `-d` for.
     *
     * @param list<string> $settings
     * @return array<int, string>
     */
    public static function given(array $settings): array
    {
        $line = ' ' . implode(' ', self::words()) . ' ';
        return array_filter(
            $settings,
            static fn(string $setting): bool => preg_match("/ (-d ?|--define[ =]){$setting}[= ]/", $line) === 1,
        );
    }

    /**
     * What an INI file says for all scripts. PHP takes everything after a [PATH=] or [HOST=] line for such a section.
     *
     * @return array<array-key, mixed>
     */
    public static function settingsOf(string $file): array
    {
        $parts = preg_split('/^(?:\xEF\xBB\xBF)?[ \t]*\[["\']?(?:PATH|HOST)/mi', (string) @file_get_contents($file), 2);
        return (array) @parse_ini_string($parts[0] ?? '');
    }

    /** Keeps the links by which the shell has reached the working directory, since a deployment may move one. */
    public static function absolute(string $path): string
    {
        if (str_starts_with($path, '/')) {
            return $path;
        }
        [$real, $named] = [(string) getcwd(), (string) getenv('PWD')];
        self::$directories[$real] ??= str_starts_with($named, '/') && @realpath($named) === $real ? $named : $real;
        return self::$directories[$real] . "/{$path}";
    }

    /** @param 'soft'|'hard' $which */
    public static function fileLimit(string $which): int
    {
        $limits = [];
        preg_match(
            '/^Max open files +(?<soft>\d+) +(?<hard>\d+)/m',
            (string) @file_get_contents('/proc/self/limits'),
            $limits,
        );
        return (int) ($limits[$which] ?? 1024);
    }

    /** Those that the process may run on, or its quota if that is less. Without the extension no server starts. */
    public static function cores(): int
    {
        return function_exists('phasync\ext\available_cores') ? \phasync\ext\available_cores() : 1;
    }

    /**
     * PHP's own options, which only the kernel has, and those of the script.
     *
     * @return list<string>
     */
    private static function words(): array
    {
        return array_slice(explode("\0", (string) @file_get_contents('/proc/self/cmdline')), 1, -1);
    }

    /** A handler is the application's own code and no page, so php.ini's limits bind its process. */
    private static function restoreLimits(): void
    {
        $words = self::words();
        $at = array_search('-d' . self::LIMIT_PAGES_ONLY . '=1', $words, true);
        if ($at !== false && function_exists('pcntl_exec')) {
            $words[$at] = '-d' . self::LIMIT_PAGES_ONLY . '=0';
            pcntl_exec(PHP_BINARY, $words);
        }
        throw new \RuntimeException(self::LIMIT_PAGES_ONLY . ' is for a directory of scripts: phasync serve public/');
    }

    /** @return list<string> */
    private static function missingSettings(): array
    {
        $isInstalled = static fn(string $name): bool => is_file((string) ini_get('extension_dir') . "/{$name}.so");
        $hasOpcache = extension_loaded('Zend OPcache');
        $wantsOpcache = $hasOpcache || $isInstalled('opcache');
        return array_keys(array_filter([
            'extension=phasync' => !extension_loaded('phasync') && $isInstalled('phasync'),
            'zend_extension=opcache' => $wantsOpcache && !$hasOpcache,
            'opcache.enable_cli=1' => $wantsOpcache && ini_get('opcache.enable_cli') !== '1',
            'apc.enable_cli=1' => extension_loaded('apcu') && ini_get('apc.enable_cli') !== '1',
        ]));
    }
}
