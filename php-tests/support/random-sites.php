<?php

/** Serves random sites from one worker, many pages at once, and compares each reply with that of php-cgi. */

declare(strict_types=1);

require_once __DIR__ . '/pages.php';
require_once __DIR__ . '/RandomSite.php';

const VARIANTS = 4;

/** Errors are shown as under php-cgi, and pages are preempted often. */
const PAGE_SETTINGS = [
    'html_errors=0',
    'error_reporting=-1',
    'zend.exception_ignore_args=0',
    'phasync.preempt_interval=0.0001',
];

/** The settings for each way in which PHP can run a page. */
function page_engines(string $root = ''): array
{
    $cache = static fn(string $jit): array => [
        'opcache.enable_cli=1',
        'opcache.jit_buffer_size=64M',
        "opcache.jit={$jit}",
    ];
    $preload = [
        "opcache.preload={$root}/common.php",
        'opcache.preload_user=' . posix_getpwuid(posix_geteuid())['name'],
    ];
    return [
        'no OPcache' => ['opcache.enable=0'],
        'OPcache' => $cache('off'),
        'preloading' => [...$cache('off'), ...$preload],
        'tracing JIT' => $cache('tracing'),
        'function JIT' => $cache('function'),
        'preloading and tracing JIT' => [...$cache('tracing'), ...$preload],
    ];
}

/** PHP promises no order for the destructors of cycles, or for those at the end. So their lines are sorted. */
function with_sorted_destructors(string $body): string
{
    $cycles = [];
    preg_match_all('/\ncycle .*\n/', $body, $cycles);
    [$ordered, $rest] = explode("the end\n", preg_replace('/\ncycle .*\n/', '', $body), 2) + ['', 'no end'];
    $lines = [...$cycles[0], ...explode("\n", $rest)];
    sort($lines);
    return $ordered . implode("\n", $lines);
}

/** OPcache changes what a few pages print, by faults of PHP's own. */
function answer_alone(string $root, string $target, bool $isCached): string
{
    [$script, $query] = explode('?', $target);
    $cache = ['-dopcache.enable=' . (int) $isCached, '-dopcache.file_update_protection=0'];
    $cache = PHP_VERSION_ID < 80_500 ? ['-dzend_extension=opcache', ...$cache] : $cache;
    // A test's environment would have it run the test.
    $command = [
        'env',
        '-i',
        dirname(PHP_BINARY) . '/php-cgi',
        '-nq',
        '-dhtml_errors=0',
        ...$cache,
        $root . $script,
        $query,
    ];
    return with_sorted_destructors((string) shell_exec(implode(' ', array_map(escapeshellarg(...), $command))));
}

/**
 * Prints each site with a page that differs. Each page is asked for three times, since caches fill and code gets hot.
 *
 * @param list<int> $seeds
 * @return array<string, int> how many sites agree in each engine
 */
function compare_sites(array $seeds, ?array $engines = null): array
{
    $root = site(['common.php' => RandomSite::COMMON, 'engine.php' => <<<'PHP'
            $status = function_exists('opcache_get_status') ? opcache_get_status(false) : false;
            echo json_encode([$status !== false, function_exists('nap'), $status['jit']['on'] ?? false]);
            PHP]);
    [$all, $expected] = [[], []];
    foreach ($seeds as $seed) {
        foreach ((new RandomSite($seed))->files() as $name => $source) {
            put_file("{$root}/{$seed}/{$name}", $source);
        }
        for ($variant = 0; $variant < VARIANTS; ++$variant) {
            $all[] = "/{$seed}/index.php?v={$variant}";
        }
    }
    $agreeing = [];
    foreach ($engines ?? array_keys(page_engines()) as $engine) {
        $server = Served::with([...PAGE_SETTINGS, ...page_engines($root)[$engine]], $root);
        $isCached = $engine !== 'no OPcache';
        $wanted = json_encode([$isCached, str_contains($engine, 'preloading'), str_contains($engine, 'JIT')]);
        if (($state = fetch($server->url, '/engine.php')[2]) !== $wanted) {
            throw new RuntimeException("The server does not run with {$engine}: {$state}");
        }
        $wrong = [];
        foreach (array_chunk($all, 4 * VARIANTS) as $targets) {
            foreach (fetch_all($server->url, $targets = [...$targets, ...$targets, ...$targets]) as $n => [, , $body]) {
                $right = $expected[(int) $isCached][$targets[$n]] ??= answer_alone($root, $targets[$n], $isCached);
                $got = with_sorted_destructors($body);
                if ($got !== $right) {
                    $from = max(0, strspn($right ^ $got, "\0") - 40);
                    $wrong[(int) substr($targets[$n], 1)] ??=
                        "{$targets[$n]}, {$engine}: "
                        . json_encode(substr($got, $from, 200))
                        . ', but alone '
                        . json_encode(substr($right, $from, 200))
                        . "\n";
                }
            }
        }
        echo implode('', $wrong), implode("\n", preg_grep('/signal|exit code/', explode("\n", $server->stop())));
        $agreeing[$engine] = count($seeds) - count($wrong);
    }
    return $agreeing;
}
