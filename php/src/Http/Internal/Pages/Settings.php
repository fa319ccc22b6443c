<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Internal\Process;
use phasync\Http\Internal\Requirements;

use function phasync\ext\sapi_rename;

/**
 * Makes a process of the command line fit to run pages.
 *
 * @internal
 * @mago-expect lint:no-ini-set
 */
final class Settings
{
    /** What the command line forces over php.ini, with what PHP has without that. */
    private const FORCED = [
        'html_errors' => '1',
        'register_argc_argv' => \PHP_VERSION_ID < 80_500 ? '1' : '0',
        'implicit_flush' => '0',
        'output_buffering' => '0',
        'max_execution_time' => '30',
        'max_input_time' => '-1',
    ];

    /** What each request sets. A copy that has these names need not grow. */
    private const OF_REQUEST =
        'REQUEST_METHOD REQUEST_URI QUERY_STRING SERVER_PROTOCOL REQUEST_SCHEME REMOTE_ADDR '
            . 'SERVER_ADDR REMOTE_PORT SERVER_PORT CONTENT_TYPE CONTENT_LENGTH SERVER_NAME';

    /** The 8 MiB that Linux gives a process of PHP-FPM, and room for the server's frames. Only what is used is resident. */
    private const STACK = '8256K';
    private const REQUEST_MEMORY = '128M';
    private const WORKER_MEMORY = 1 << 30;

    private static bool $isPrepared = false;

    public static function preparePages(): void
    {
        Requirements::extension();
        if (self::$isPrepared) {
            return;
        }
        self::$isPrepared = true;
        // Or each would be loaded by a request, and count against it.
        array_map(class_exists(...), [
            Page::class,
            ServerClient::class,
            Body::class,
            Kept\BuiltIns::class,
        ]);
        require_once __DIR__ . '/functions.php';
        sapi_rename();
        Page::configure(self::ofWeb() + ['memory_limit' => self::splitMemory()]);
        // PHP's own timer would end the worker.
        set_time_limit(0);
        if (get_cfg_var('log_errors') === false) {
            ini_set('log_errors', '1');
        }
        if (get_cfg_var('fiber.stack_size') === false) {
            ini_set('fiber.stack_size', self::STACK);
        }
        Monitor::request();
    }

    public static function prepareScripts(): void
    {
        self::preparePages();
        SharedCode::prepare();
    }

    /**
     * What `$_SERVER` has for every request.
     *
     * @return array<string, string>
     */
    public static function server(string $root, string $script): array
    {
        return (
            [
                'GATEWAY_INTERFACE' => 'CGI/1.1',
                'SERVER_SOFTWARE' => 'phasync',
                'REDIRECT_STATUS' => '200',
                'DOCUMENT_ROOT' => $root,
                'SCRIPT_FILENAME' => $script,
                'SCRIPT_NAME' => '/index.php',
                'DOCUMENT_URI' => '/index.php',
                'PHP_SELF' => '/index.php',
            ]
            + array_fill_keys(explode(' ', self::OF_REQUEST), '')
            + self::withoutHeaders(getenv())
        );
    }

    /**
     * Leaves out variables such as HTTP_HOST, which in `$_SERVER` would pass for a header.
     *
     * @template K of array-key
     * @template V
     * @param array<K, V> $variables
     * @return array<K, V>
     */
    public static function withoutHeaders(array $variables): array
    {
        $isPlain = static fn(int|string $name): bool => !str_starts_with((string) $name, 'HTTP_') && $name !== 'HTTPS';
        return array_filter($variables, $isPlain, ARRAY_FILTER_USE_KEY);
    }

    /**
     * The same, for a page that is a closure.
     *
     * @return array<string, string>
     */
    public static function serverOf(\Closure $page): array
    {
        $root = \dirname((string) (new \ReflectionFunction($page))->getFileName());
        return self::server($root, "{$root}/index.php");
    }

    public static function hasSectionForHost(): bool
    {
        $texts = array_map(static fn(string $file): string => (string) @file_get_contents($file), self::iniFiles());
        return preg_match('/^\s*\[HOST=/mi', implode("\n", $texts)) === 1;
    }

    /** @return array<string> */
    private static function iniFiles(): array
    {
        $files = [(string) php_ini_loaded_file(), ...explode(',', (string) php_ini_scanned_files())];
        return array_filter(array_map(trim(...), $files));
    }

    private static function configured(string $name): string
    {
        $value = get_cfg_var($name);
        return \is_string($value) ? $value : '';
    }

    private static function isOn(string $value): bool
    {
        return filter_var($value, FILTER_VALIDATE_BOOL) || (int) $value !== 0;
    }

    /**
     * What `-d` has given, or else php.ini.
     *
     * @return array<string, string>
     */
    public static function ofWeb(): array
    {
        $written = [];
        foreach (self::iniFiles() as $file) {
            $written = Process::settingsOf($file) + $written;
        }
        $given = Process::given(array_keys(self::FORCED));
        $settings = [];
        foreach (self::FORCED as $name => $default) {
            $value = in_array($name, $given, true) ? self::configured($name) : (string) ($written[$name] ?? $default);
            $settings[$name] = is_numeric($value[0] ?? '') || str_starts_with($value, '-')
                ? $value
                : (string) (int) self::isOn($value);
        }
        return $settings;
    }

    /** Makes `memory_limit` that of each request, and gives the worker room for many. */
    private static function splitMemory(): string
    {
        $given = self::configured('memory_limit');
        $isLimited = ini_parse_quantity($given) > 0;
        $ofWorker = ini_parse_quantity((string) ini_get('memory_limit'));
        if ($ofWorker > 0) {
            ini_set('memory_limit', (string) max($ofWorker, self::WORKER_MEMORY, 4 * ini_parse_quantity($given)));
        }
        return $isLimited ? $given : self::REQUEST_MEMORY;
    }
}
