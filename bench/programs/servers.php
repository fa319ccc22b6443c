<?php

// What the programs that put a load on document roots share.

declare(strict_types=1);

namespace bench;

use Fpm;
use Program;
use Served;

putenv('PHASYNC_TEST_SETTINGS=-d extension=' . (getenv('MODULE') ?: __DIR__ . '/../../modules/phasync.so'));

require __DIR__ . '/../../php-tests/support/Fpm.php';
require __DIR__ . '/../harness/Load.php';

/** The sum over a process and its descendants. */
function total(int $id, \Closure $of): float
{
    return $of($id) + array_sum(array_map(static fn(int $child) => total($child, $of), children_of($id)));
}

/** In nanoseconds, with that of its children that have ended. */
function cpu(int $id): float
{
    $fields = explode(' ', (string) strrchr((string) @file_get_contents("/proc/{$id}/stat"), ')'));
    return array_sum(\array_slice($fields, 12, 4)) * 1e7;
}

function proportional_bytes(int $id): int
{
    return 1024 * (int) explode("\nPss:", file_get_contents("/proc/{$id}/smaps_rollup"))[1];
}

/** Throws unless the page holds $text. */
function check(string $url, string $target, string $text): void
{
    [$status, , $body] = fetch($url, $target);
    if ($status !== 200 || !str_contains($body, $text)) {
        throw new \RuntimeException("Wrong reply: {$status} {$body}");
    }
}

/** Sends $count requests, and throws unless each gets 200. Returns the throughput and the p99. */
function load(string $url, int $count, int $connections): array
{
    return Load::ofH2load(static function (string $log) use ($url, $count, $connections): void {
        $load = new Program([
            'h2load',
            '--h1',
            "-n{$count}",
            "-c{$connections}",
            '-H:authority: localhost',
            $log,
            $url,
        ]);
        $load->finish();
        if (!str_contains($load->said, "status codes: {$count} 2xx")) {
            throw new \RuntimeException("Wrong replies: {$load->said}");
        }
    });
}

function start_wrk(string $url, int $connections, int $seconds): Program
{
    return new Program(['wrk', '-t1', "-c{$connections}", "-d{$seconds}s", '--latency', '--timeout', '60s', $url]);
}

/** Returns how many replies it has had, each of which must have been right. */
function replies(Program $wrk, int $atLeast = 1): int
{
    $wrk->finish();
    $count = (int) preg_replace('/.*?(\d+) requests in.*/s', '$1', $wrk->said);
    $isWrong = $count < $atLeast || preg_match('/Non-2xx|Socket errors/', $wrk->said) === 1;
    return $isWrong ? throw new \RuntimeException("Wrong replies: {$wrk->said}") : $count;
}

/** A boot is kept once the files that the first request has written are old enough. */
function let_files_age(object $server): void
{
    if ($server instanceof Served) {
        sleep(5);
    }
}

/** @return array{Program, string} the server and its DSN */
function start_database(string $driver, int $connections): array
{
    [$listener, $address] = \listen();
    fclose($listener);
    $port = explode(':', $address)[1];
    $name = $driver === 'mysql' ? 'mariadb' : 'postgres';
    $script = __DIR__ . '/../../scripts/start-server';
    // To a file: the database would stop once a pipe that nobody reads is full.
    $log = ($folder = new_directory()) . '/log';
    $command = [$script, $name, "{$folder}/data", $port, (string) $connections];
    $database = new Program(['sh', '-c', 'exec "$@" >"$0" 2>&1', $log, ...$command]);
    wait_until(
        static fn() => preg_match('/ready (for|to accept) connections/', (string) @file_get_contents($log)) === 1,
    );
    $schema = $driver === 'mysql' ? 'test' : 'postgres';
    return [$database, "{$driver}:host=127.0.0.1;port={$port};dbname={$schema};user=test"];
}

/** PHP-FPM that has preloaded each class that a request for $target loads. */
function preloading_fpm(string $root, int $workers, string $target): Fpm
{
    $own = site([
        'list.php' => 'register_shutdown_function(fn() => file_put_contents(__DIR__ . "/list", json_encode(get_included_files())));',
    ]);
    $lister = new Fpm($root, 1, ["auto_prepend_file={$own}/list.php"]);
    // The first request also loads what writes the caches.
    fetch($lister->url, $target);
    fetch($lister->url, $target);
    unset($lister);
    $files = array_filter(
        preg_grep('~/vendor/(composer/|autoload)~', json_decode(file_get_contents("{$own}/list")), PREG_GREP_INVERT),
        static fn(string $file): bool => (
            preg_match('/^(\w+ )?(class|interface|trait) /m', file_get_contents($file)) === 1
        ),
    );
    file_put_contents(
        "{$own}/preload.php",
        '<?php array_map("opcache_compile_file", ' . var_export($files, true) . ');',
    );
    $user = posix_getpwuid(posix_geteuid())['name'];
    return new Fpm($root, $workers, [
        "opcache.preload={$own}/preload.php",
        "opcache.preload_user={$user}",
        'log_errors=0',
    ]);
}
