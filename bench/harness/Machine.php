<?php

declare(strict_types=1);

namespace bench;

final class Machine
{
    public static function has(string $program): bool
    {
        return shell_exec('command -v ' . escapeshellarg($program)) !== null;
    }

    /** The first and the last core that this process may use. */
    public static function outerCores(): array
    {
        $cores = preg_split('/\D/', self::field('/proc/self/status', 'Cpus_allowed_list'));
        return [$cores[0], end($cores)];
    }

    /** Tracepoints take root, or a low kernel.perf_event_paranoid. */
    public static function countsSystemCalls(): bool
    {
        return shell_exec('perf stat -e raw_syscalls:sys_enter true >/dev/null 2>&1 && echo yes') !== null;
    }

    public static function raiseFileLimit(): void
    {
        $hard = posix_getrlimit()['hard openfiles'];
        posix_setrlimit(POSIX_RLIMIT_NOFILE, $hard, $hard);
    }

    public static function describe(): string
    {
        return \sprintf(
            '%s, %d cores%s, %.0f GiB, Linux %s, PHP %s',
            self::field('/proc/cpuinfo', 'model name') ?: php_uname('m'),
            shell_exec('nproc'),
            str_contains(self::field('/proc/cpuinfo', 'flags'), 'hypervisor') ? ' of a virtual machine' : '',
            (int) self::field('/proc/meminfo', 'MemTotal') / (1024 ** 2),
            explode('-', php_uname('r'))[0],
            PHP_VERSION,
        );
    }

    private static function field(string $file, string $name): string
    {
        return preg_match("/^{$name}\\s*:\\s*(.*)/m", file_get_contents($file), $match) === 1 ? $match[1] : '';
    }
}
