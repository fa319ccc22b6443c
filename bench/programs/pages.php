<?php

// Pages of a document root: `pages.php CASE ARGUMENT...`.

declare(strict_types=1);

namespace bench;

use Fpm;
use Installation;
use Served;

require __DIR__ . '/servers.php';
require __DIR__ . '/../../php-tests/support/Installation.php';

const PAGES = [
    'wordpress' => ['/?p=1', 'Hello world!'],
    'mediawiki' => ['/index.php?title=Main_Page', 'MediaWiki has been installed'],
    'dokuwiki' => ['/doku.php?id=start', 'Welcome'],
    'adminer' => ['/', 'Permanent login'],
];

/** The CPU time that these processes and their descendants spend on a request, once they are warm, and what the clients see. */
function cost(array $processes, string $url, int $count, int $connections): array
{
    $used = static fn(): float => array_sum(array_map(static fn(int $id) => total($id, cpu(...)), $processes));
    load($url, max(intdiv($count, 10), 3 * $connections), $connections);
    $before = $used();
    $seen = load($url, $count = max($count, $connections), $connections);
    return ['ns' => ($used() - $before) / $count, ...$seen];
}

/** One of Debian's applications. PHP-FPM has a worker for each connection, and nginx is not counted. */
function application(string $runtime, string $name, int $count): array
{
    [$application, [$target, $text], $figures] = [new Installation($name), PAGES[$name], []];
    foreach ([1, 16] as $connections) {
        foreach (['realm' => [], 'process' => ['--isolation=process']] as $mode => $flags) {
            // PHP-FPM is measured once, for both modes.
            if ($runtime !== 'fpm' || $mode === 'realm') {
                // With one worker, a load that is bound by the CPU would compare one core with PHP-FPM's two.
                $server = $runtime === 'fpm'
                    ? new Fpm($application->root, $connections)
                    : new Served($application->root, '--workers', (string) min(2, $connections), ...$flags);
                check($server->url, $target, $text);
                $cost = cost([($server->fpm ?? $server->program)->id], $server->url . $target, $count, $connections);
                check($server->url, $target, $text);
                $server instanceof Served && $server->stop();
            }
            $load = "{$mode} {$connections}";
            $figures += [$load => $cost['ns'], "{$load} rate" => $cost['rate'], "{$load} p99" => $cost['p99']];
        }
    }
    return $figures;
}

/** A page that echoes one word. With $sessionBytes it first reads and changes a session of that size, in a file. */
function word(string $runtime, int $count, int $sessionBytes = 0): array
{
    $session = <<<PHP
        session_id('user' . mt_rand(1, 100));
        session_start(['save_path' => __DIR__, 'gc_probability' => 0]);
        \$_SESSION['data'] ??= str_repeat('x', {$sessionBytes});
        \$_SESSION['visits'] = (\$_SESSION['visits'] ?? 0) + 1;
        PHP;
    $root = site(['index.php' => ($sessionBytes > 0 ? $session : '') . 'echo "Hello";']);
    $server = $runtime === 'fpm' ? new Fpm($root, 16) : new Served($root);
    check($server->url, '/index.php', 'Hello');
    $processes = $server instanceof Fpm ? [$server->fpm->id, $server->nginx->id] : [$server->program->id];
    $cost = cost($processes, "{$server->url}/index.php", $count, 16);
    $server instanceof Served && $server->stop();
    return $cost;
}

/** What a switch between two pages costs more than one between two coroutines of a page. */
function switches(int $count): array
{
    prepare_storage();
    $server = new Served(site([
        'index.php' => 'const SUPPORT = ' . var_export(__DIR__ . '/../../php-tests/support', true) . ';' . <<<'PHP'
            if ($_GET['laravel']) {
                require SUPPORT . '/laravel.php';
                laravel_reply(boot_laravel(), '/ready')->getStatusCode() === 200 || exit;
            }
            $turns = function () {
                usleep(max(0, intdiv($_GET['start'] - hrtime(true), 1000)));
                $cpu = fn() => array_sum(array_map(fn($kind) => getrusage()["ru_$kind.tv_sec"] * 1e9 + getrusage()["ru_$kind.tv_usec"] * 1e3, ['utime', 'stime']));
                for ($start = $cpu(), $left = (int) $_GET['count']; $left > 0; $left--) {
                    phasync::yield();
                }
                return [$start, $cpu()];
            };
            echo json_encode(array_map(phasync::await(...), array_map(fn() => phasync::go($turns), range(1, $_GET['coroutines']))));
            PHP,
    ]));
    $time = static function (int $pages, int $laravel) use ($server, $count): float {
        $query = [
            'start' => hrtime(true) + 1_000_000_000,
            'coroutines' => 2 / $pages,
            'count' => $count,
            'laravel' => $laravel,
        ];
        $replies = fetch_all($server->url, array_fill(0, $pages, '/?' . http_build_query($query)));
        $spans = array_map(
            static fn($reply) => json_decode($reply[2]) ?? throw new \RuntimeException($reply[2]),
            $replies,
        );
        [$starts, $ends] = array_map(null, ...array_merge(...$spans));
        if ((min($ends) - max($starts)) < (0.9 * (max($ends) - min($starts)))) {
            throw new \RuntimeException('The two did not take turns');
        }
        return (max($ends) - min($starts)) / (2 * $count);
    };
    $figures = ['empty' => $time(2, 0) - $time(1, 0), 'laravel' => $time(2, 1) - $time(1, 1)];
    $server->stop();
    return $figures;
}

/** The growth of one worker over requests that each compile code, and declare names that no other has. */
function growth(int $count): array
{
    $root = site([
        'index.php' => <<<'PHP'
            require 'cached.php';
            require 'uncached.php';
            opcache_is_script_cached(__DIR__ . '/cached.php') && !opcache_is_script_cached(__DIR__ . '/uncached.php') || http_response_code(500);
            $name = 'n' . hrtime(true);
            define($name, $name);
            $render = eval("function $name() { static \$seen = []; return \$seen[] = $name; } class $name extends Child {} return fn() => $name();");
            usleep(1);
            echo (new $name())->greet($render);
            PHP,
        'cached.php' => 'class Base { static $all = []; function greet($render) { static::$all[] = $this->self = $this; return "Hello " . $render(); } public $self; }',
        'uncached.php' => 'enum Kind { case One; } trait Named { public $name = Kind::One; } class Child extends Base { use Named; } $other = new class extends Child {};',
    ]);
    file_put_contents("{$root}/uncached.txt", "{$root}/uncached.php\n");
    putenv(
        'PHASYNC_TEST_SETTINGS='
        . getenv('PHASYNC_TEST_SETTINGS')
        . " -d opcache.blacklist_filename={$root}/uncached.txt",
    );
    $server = new Served($root);
    check($server->url, '/', 'Hello n');
    $workers = $server->workers();
    load("{$server->url}/", intdiv($count, 5), 16);
    $before = resident_megabytes($workers[0]);
    // In parts, since a load that prints nothing for half a minute is given up.
    for ($part = 0; $part < 10; ++$part) {
        load("{$server->url}/", intdiv($count, 10), 16);
    }
    if ($server->workers() !== $workers) {
        throw new \RuntimeException("The worker was replaced: {$server->stop()}");
    }
    $growth = resident_megabytes($workers[0]) - $before;
    $server->stop();
    return ['bytes' => max(0, $growth) * (1 << 20)];
}

$arguments = array_map(static fn(string $word) => is_numeric($word) ? (int) $word : $word, \array_slice($argv, 2));
echo json_encode((__NAMESPACE__ . "\\{$argv[1]}")(...$arguments));
