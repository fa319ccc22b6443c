<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Internal\Process;
use phasync\Http\Internal\Requirements;

use function phasync\ext\request_configure;
use function phasync\ext\sapi_rename;
use function phasync\ext\scripts_configure;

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

    private const REQUEST_MEMORY = '128M';
    private const WORKER_MEMORY = 1 << 30;

    private static bool $isPrepared = false;
    private static bool $runsScripts = false;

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
            PipeClient::class,
            Body::class,
            KeptSession::class,
        ]);
        require_once __DIR__ . '/functions.php';
        sapi_rename();
        request_configure(self::ofWeb() + ['memory_limit' => self::splitMemory()], \dirname(__DIR__, 3) . '/');
        // PHP's own timer would end the worker.
        set_time_limit(0);
        if (get_cfg_var('log_errors') === false) {
            ini_set('log_errors', '1');
        }
        Upkeep::request();
    }

    public static function prepareScripts(): void
    {
        self::preparePages();
        if (self::$runsScripts) {
            return;
        }
        self::$runsScripts = true;
        $isCached = \function_exists('opcache_get_status') && @opcache_get_status(false) !== false;
        scripts_configure(match (true) {
            !$isCached => 0,
            !self::isOn((string) ini_get('opcache.validate_timestamps')) => -1,
            default => (int) ini_get('opcache.revalidate_freq'),
        });
        // OPcache counts from the start of the process, and is asked only once for each version of a file.
        ini_set('opcache.revalidate_freq', '0');
    }

    /**
     * What `$_SERVER` has for every request.
     *
     * @return array<string, string>
     */
    public static function server(string $root, string $script): array
    {
        // A variable such as HTTP_HOST would pass for a header.
        $isPlain = static fn(int|string $name): bool => !str_starts_with((string) $name, 'HTTP_') && $name !== 'HTTPS';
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
            + array_filter(getenv(), $isPlain, ARRAY_FILTER_USE_KEY)
        );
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
    private static function ofWeb(): array
    {
        $written = [];
        foreach ([(string) php_ini_loaded_file(), ...explode(',', (string) php_ini_scanned_files())] as $file) {
            $written = (trim($file) === '' ? [] : (array) @parse_ini_file(trim($file))) + $written;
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
