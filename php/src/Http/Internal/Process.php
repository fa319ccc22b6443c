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

    /** May start PHP again in this process, with the same arguments. What the user has given with -d wins. */
    public static function prepare(): void
    {
        $settings = self::missingSettings();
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

    /** Those that the process may run on, or its container's quota if that is less. */
    public static function cores(): int
    {
        $found = [];
        preg_match('/^Cpus_allowed:(.*)/m', (string) @file_get_contents('/proc/self/status'), $found);
        $bits = array_map(
            static fn(string $word): string => base_convert(trim($word), 16, 2),
            explode(',', $found[1] ?? '1'),
        );
        $cores = substr_count(implode('', $bits), '1');
        if (preg_match('/^(\d+) (\d+)/', (string) @file_get_contents('/sys/fs/cgroup/cpu.max'), $found) === 1) {
            $cores = min($cores, (int) ceil((int) $found[1] / (int) $found[2]));
        }
        return max(1, $cores);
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
        ]));
    }
}
