<?php

// Laravel under load: `laravel.php fpm|preload|swoole|serve|booted debian|stock|large|eloquent CONNECTIONS SECONDS`.

declare(strict_types=1);

namespace bench;

use Fpm;
use Program;
use Served;

require __DIR__ . '/servers.php';

const APP = __DIR__ . '/../../php-tests/apps/laravel';

/** With a class map and the framework's caches. Each provider does about what a package's does. */
function prepare_caches(int $routes, int $providers): void
{
    $files = [
        'Controller.php' => <<<'PHP'
            namespace Bench;
            class Controller {
                function show() {
                    usleep((int) request('wait'));
                    abort_if(getenv('APP_PGSQL') && \App\Note::where('user', 'ann')->get()->pluck('text')->join('') !== '0123456789', 500);
                    return view('ready');
                }
            }
            PHP,
    ];
    for ($n = 0; $n < $providers; $n++) {
        $files["Provider{$n}.php"] = <<<PHP
            namespace Bench;
            class Provider{$n} extends \\Illuminate\\Support\\ServiceProvider {
                function register() { foreach (range(1, 5) as \$k) { \$this->app->singleton("service{$n}.\$k", fn() => new \\stdClass()); } }
                function boot() {
                    \$this->loadViewsFrom(__DIR__, 'package{$n}');
                    \$this->loadTranslationsFrom(__DIR__, 'package{$n}');
                    \$this->app['events']->listen('event{$n}', fn() => null);
                    \\Illuminate\\Support\\Str::macro('macro{$n}', fn() => null);
                }
            }
            PHP;
    }
    prepare_composer(site($files));
    putenv('APP_CONFIG_CACHE=' . getenv('APP_STORAGE') . '/config.php');
    putenv('APP_ROUTES_CACHE=' . getenv('APP_STORAGE') . '/routes.php');
    $said = output_of([PHP_BINARY, __DIR__ . '/laravel-caches.php', (string) $routes, (string) $providers]);
    is_file(getenv('APP_CONFIG_CACHE')) || throw new \RuntimeException($said);
}

function swoole(int $workers): object
{
    $command = [PHP_BINARY, '-dopcache.enable_cli=1', '-dextension=' . getenv('SWOOLE_SO')];
    $program = new Program([...$command, __DIR__ . '/swoole/laravel.php', (string) $workers]);
    return (object) ['program' => $program, 'url' => $program->expect('Listening on (\S+)')];
}

[, $mode, $size, $connections, $seconds] = $argv;
// A few connections would leave the server idle if they waited long.
define('TARGET', $connections < 100 ? '/wait?wait=1000' : '/wait?wait=130000');
prepare_storage();
[$database, $dsn] = $size === 'eloquent' ? start_database('pgsql', 200) : [null, null];
if ($dsn !== null) {
    (new \PDO($dsn))->exec(
        "CREATE TABLE notes AS SELECT n AS id, 'ann' AS user, n::text AS text FROM generate_series(0, 9) n",
    );
    putenv('APP_PGSQL=' . explode(';', explode('port=', $dsn)[1])[0]);
}
$size === 'debian' || prepare_caches(...$size === 'large' ? [300, 20] : [0, 0]);
$server = match ($mode) {
    'fpm' => new Fpm(realpath(APP . '/public'), (int) $connections),
    'preload' => preloading_fpm(realpath(APP . '/public'), (int) $connections, '/ready'),
    'swoole' => swoole((int) $connections),
    'serve' => new Served(APP . '/public'),
    'booted' => new Served(laravel_project(APP) . '/worker.php'),
};
$parent = ($server->fpm ?? $server->program)->id;
check($server->url, '/ready', 'ready');
let_files_age($server);
check($server->url, '/ready', 'ready');
$idle = total($parent, proportional_bytes(...));

// With many, each waits until all have begun.
$wait = $connections > 100 ? '/wait?wait=20000000' : TARGET;
foreach ([[TARGET], array_fill(0, (int) $connections, $connections > 100 ? '/ready' : TARGET)] as $requests) {
    foreach (fetch_all($server->url, \array_slice($requests, 0, 100)) as [$status, , $body]) {
        $status === 200 && $body === "ready\n" || throw new \RuntimeException("Wrong reply: {$status} {$body}");
    }
}
// Each connection is to have a warm process, or a booted application.
start_wrk($server->url . TARGET, min(100, (int) $connections), $connections < 100 ? 2 : 4)->finish();
$cpu = static fn(): float => total($parent, cpu(...)) + ($database === null ? 0 : total($database->id, cpu(...)));
$before = $cpu();
$wrk = start_wrk($server->url . $wait, (int) $connections, (int) $seconds);
for ([$peak, $end] = [0, microtime(true) + $seconds]; microtime(true) < $end; sleep(1)) {
    $peak = max($peak, total($parent, proportional_bytes(...)));
}
$count = replies($wrk, (int) $connections);
$used = $cpu() - $before;
foreach ([[$mode === 'fpm' || $mode === 'preload' ? null : $server->program, SIGTERM], [$database, SIGQUIT]] as [
    $program,
    $signal,
]) {
    $program?->signal($signal);
    $program?->finish();
}
echo
    json_encode([
        'ns' => $used / $count,
        'bytes' => $peak,
        'each' => ($peak - $idle) / $connections,
        ...Load::ofWrk($wrk->said),
    ])
;
