<?php

// The benchmarks of a document root. The column of PHP-FPM has nginx, which is what sends its files.

declare(strict_types=1);

namespace bench;

function serve_files(float $scale): \Generator
{
    foreach (['4 KB' => [4000, 100_000, 0.8], '500 KB' => [500_000, 4000, 0.9]] as $name => [$bytes, $count, $bound]) {
        yield "serve/file/{$bytes}" => new Benchmark(
            [Runtime::Phasync, Runtime::Fpm],
            static fn(Runtime $it) => file_server($it, 'plain')->costOfPath(
                "/{$bytes}.png",
                $bytes,
                (int) ($count * $scale),
                '--h1',
                '-c20',
            ),
            [new Row(
                "`serve`, a file of {$name}, beside nginx",
                Unit::Microseconds,
                [new Target('≤', $bound, Runtime::Fpm)],
                isMain: $bytes === 4000,
            )],
        );
    }
    $page = static fn(string $root): float => file_server(Runtime::Phasync, $root)->costOfPath(
        '/notes/7',
        14,
        (int) (30_000 * $scale),
        '--h1',
        '-c20',
    )['ns'];
    yield 'serve/htaccess' => new Benchmark(OURS, static fn() => ['ns' => $page('ruled') - $page('plain')], [new Row(
        "`serve`, what Laravel's `.htaccess` adds",
        Unit::Microseconds,
        [new Target('<', 3)],
    )]);
}

/** @param 'plain'|'ruled' $name */
function file_server(Runtime $runtime, string $name, ?string $log = null): Server
{
    $root = document_roots() . "/{$name}";
    if ($runtime === Runtime::Phasync) {
        $flags = ['--listen', '0', '--workers', '0', '--control', 'off', '--error-log', '/dev/null'];
        $flags = $log === null ? $flags : [...$flags, '--access-log', $log];
        return Server::pinned([...$runtime->php(), __DIR__ . '/../php/bin/phasync', 'serve', $root, ...$flags]);
    }
    $address = stream_socket_get_name(stream_socket_server('tcp://127.0.0.1:0'), false);
    $logging = $log === null ? 'off' : "{$log} combined buffer=4k";
    $temporary = preg_replace('/(\w+) ?/', "\$1_temp_path {$root}/..;", 'client_body fastcgi proxy scgi uwsgi');
    file_put_contents("{$root}.conf", <<<CONF
        daemon off; master_process off; pid {$root}.pid; events {}
        http {
            access_log {$logging}; sendfile on; tcp_nopush on; keepalive_requests 1000000; {$temporary}
            server { listen {$address}; root {$root}; location / { try_files \$uri \$uri/ /index.php; } }
        }
        CONF);
    $nginx = ['/usr/sbin/nginx', '-e', '/dev/null', '-c', "{$root}.conf"];
    $server = Server::pinned(['sh', '-c', "echo Listening on http://{$address}; exec \"\$@\"", 'sh', ...$nginx]);
    $server->process->waitUntil(static fn() => @stream_socket_client("tcp://{$address}") !== false, 'listen');
    return $server;
}

function document_roots(): string
{
    $top = __DIR__ . '/../target/bench/roots';
    $page = '<?php echo "Hello, world!\n";';
    $files = [
        'plain/4000.png' => str_repeat('x', 4000),
        'plain/500000.png' => str_repeat('x', 500_000),
        'plain/index.php' => $page,
        'ruled/index.php' => $page,
        'ruled/.htaccess' => file_get_contents(__DIR__ . '/../php-tests/support/laravel.htaccess'),
    ];
    $changed = array_filter(
        $files,
        static fn($text, $name) => @file_get_contents("{$top}/{$name}") !== $text,
        ARRAY_FILTER_USE_BOTH,
    );
    foreach ($changed as $name => $text) {
        is_dir(\dirname("{$top}/{$name}")) || mkdir(\dirname("{$top}/{$name}"), recursive: true);
        file_put_contents("{$top}/{$name}", $text);
    }
    // A file that has just changed is read again for each request.
    sleep($changed === [] ? 0 : 4);
    return realpath($top);
}
