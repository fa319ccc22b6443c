<?php

// What the programs that put a load on document roots share.

declare(strict_types=1);

namespace bench;

use Fpm;
use Program;

putenv('PHASYNC_TEST_SETTINGS=-d extension=' . (getenv('MODULE') ?: __DIR__ . '/../../modules/phasync.so'));

require __DIR__ . '/../../php-tests/support/Fpm.php';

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

/** Sends $count requests, and throws unless each gets 200. */
function load(string $url, int $count, int $connections): void
{
    $load = new Program(['h2load', '--h1', "-n{$count}", "-c{$connections}", '-H:authority: localhost', $url]);
    $load->finish();
    if (!str_contains($load->said, "status codes: {$count} 2xx")) {
        throw new \RuntimeException("Wrong replies: {$load->said}");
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
