<?php

declare(strict_types=1);

require_once __DIR__ . '/../../php/autoload.php';

/** Prints the class and message of what $fn throws. */
function show_error(Closure $fn): void
{
    try {
        $fn();
        echo "no exception\n";
    } catch (Throwable $error) {
        echo $error::class, ': ', $error->getMessage(), "\n";
    }
}

function under_valgrind(): bool
{
    return getenv('USE_ZEND_ALLOC') === '0';
}

/** Two connected blocking sockets. */
function socket_pair(): array
{
    return stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
}

/** A listening socket on loopback, and its "host:port". */
function listen(): array
{
    $context = stream_context_create(['socket' => ['backlog' => 4096]]);
    $server = stream_socket_server('tcp://127.0.0.1:0', context: $context);
    return [$server, stream_socket_get_name($server, false)];
}

/** The command line of a PHP that is set up as this one is. */
function php_command(string ...$arguments): array
{
    $settings = array_filter(explode(' ', (string) getenv('PHASYNC_TEST_SETTINGS')));
    return [PHP_BINARY, ...$settings, ...$arguments];
}

/** Runs $code, with this file loaded, in a new PHP. Returns its output and its exit code. */
function run_php(string $code, string ...$options): array
{
    $file = tempnam(sys_get_temp_dir(), 'phasync');
    file_put_contents($file, '<?php require_once ' . var_export(__FILE__, true) . '; ' . $code);
    $defaults = ['-d', 'display_errors=1', '-d', 'log_errors=0', '-d', 'opcache.file_update_protection=0'];
    $pipes = [];
    $process = proc_open(
        php_command(...$defaults, ...$options, ...[$file]),
        [1 => ['pipe', 'w'], 2 => ['redirect', 1]],
        $pipes,
    );
    $output = stream_get_contents($pipes[1]);
    $status = proc_close($process);
    unlink($file);
    return [$output, $status];
}

/** Prints what the loop still holds, which after run() must be nothing. */
function show_leftovers(): void
{
    [$loop, $core] = [phasync\Internal\Loop::$current, phasync\Internal\Loop::$core];
    $left = array_filter([
        'preempted' => $loop->preempted->count,
        'fibers' => count($loop->coroutines->fibers),
        'ready, timers and slots' => $core->countHeld(),
        'stream waits' => $core->countPolled(),
    ]);
    echo $left === [] ? 'loop empty' : 'left in the loop: ' . json_encode($left), "\n";
}

/** The seconds of CPU time that this process spends on $fn. */
function cpu_time(Closure $fn): float
{
    $used = static function (): float {
        $usage = getrusage();
        $microseconds = $usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec'];
        return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'] + ($microseconds / 1e6);
    };
    $before = $used();
    $fn();
    return $used() - $before;
}

/** Makes $stream non-blocking, and writes until it takes no more. */
function fill_socket(mixed $stream): void
{
    stream_set_blocking($stream, enable: false);
    do {
        $written = fwrite($stream, str_repeat('x', times: 65_536));
    } while ($written > 0);
}
