<?php

// The CPU time of AMPHP's servers for each message, on Revolt's default driver and on ours.
//
//   php bench/amphp.php vendor/autoload.php
//
// The file must load amphp/socket and amphp/http-server.

declare(strict_types=1);

namespace bench;

use Amp\Http\Server;
use Amp\Socket;

const MESSAGE = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";

const MESSAGES = 10_000;

const ROUNDS = 3;

function serve_echo(): void
{
    $server = Socket\listen(
        '127.0.0.1:0',
        (new Socket\BindContext())
            ->withBacklog(4096)
            ->withTcpNoDelay(),
    );
    echo $server->getAddress(), "\n";
    while (($client = $server->accept()) !== null) {
        \Amp\async(static function () use ($client): void {
            while (($data = $client->read()) !== null) {
                $client->write($data);
            }
        });
    }
}

function serve_http(): void
{
    $log = new \Psr\Log\NullLogger();
    $server = new Server\SocketHttpServer(
        $log,
        new Socket\ResourceServerSocketFactory(),
        new Server\Driver\SocketClientFactory($log),
    );
    $server->expose(
        '127.0.0.1:0',
        (new Socket\BindContext())
            ->withBacklog(4096)
            ->withTcpNoDelay(),
    );
    $handler = static fn(): Server\Response => new Server\Response(body: MESSAGE);
    $server->start(new Server\RequestHandler\ClosureRequestHandler($handler), new Server\DefaultErrorHandler());
    echo $server->getServers()[0]->getAddress(), "\n";
    \Revolt\EventLoop::run();
}

/** Microseconds for each message, with 50 under way at most. Null if the server fails. */
function measure(string $autoload, string $server, string $driver, int $connections): ?float
{
    $module = $driver === '' ? [] : ['-dextension=' . (getenv('MODULE') ?: __DIR__ . '/../modules/phasync.so')];
    $settings = [
        '-dopcache.enable_cli=1',
        '-dopcache.file_update_protection=0',
        '-dzend.assertions=-1',
        '-dmemory_limit=-1',
    ];
    $command = ['env', "REVOLT_DRIVER={$driver}", PHP_BINARY, ...$module, ...$settings, __FILE__, $autoload, $server];
    $pipes = [];
    $process = proc_open($command, [1 => ['pipe', 'w'], 2 => ['file', '/dev/null', 'w']], $pipes);
    $cpu = static fn(): int => (int) file_get_contents('/proc/' . proc_get_status($process)['pid'] . '/schedstat');
    try {
        $address = 'tcp://127.0.0.1:' . (int) explode(':', (string) fgets($pipes[1]))[1];
        $groups = array_chunk(array_map(static fn() => @stream_socket_client($address), range(1, $connections)), 50);
        array_map(exchange(...), $groups);
        $start = $cpu();
        for ($count = 0, $turn = 0; $count < MESSAGES; $count += \count($group)) {
            exchange($group = $groups[$turn++ % \count($groups)]);
        }
        return (($cpu() - $start) / $count) / 1e3;
    } catch (\UnderflowException) {
        return null;
    } finally {
        proc_terminate($process, 9);
        proc_close($process);
    }
}

function exchange(array $clients): void
{
    foreach ($clients as $client) {
        $client !== false && @fwrite($client, MESSAGE) || throw new \UnderflowException();
    }
    foreach ($clients as $client) {
        for ($reply = ''; !str_ends_with($reply, MESSAGE);) {
            $reply .= @fread($client, 8192) ?: throw new \UnderflowException();
        }
    }
}

if (!is_file($argv[1] ?? '')) {
    fwrite(STDERR, "Usage: php bench/amphp.php vendor/autoload.php\n");
    exit(2);
}
if (isset($argv[2])) {
    require __DIR__ . '/../php/autoload.php';
    require $argv[1];
    $argv[2] === 'echo' ? serve_echo() : serve_http();
    exit(0);
}
posix_setrlimit(POSIX_RLIMIT_NOFILE, 8192, (int) posix_getrlimit()['hard openfiles']);
echo "| server | connections | default driver | phasync |\n|---|--:|--:|--:|\n";
foreach (['echo', 'http'] as $server) {
    foreach ([1, 50, 1000, 5000] as $connections) {
        $figures = [];
        foreach (range(1, ROUNDS) as $_) {
            foreach (['', 'phasync\Revolt\Driver'] as $driver) {
                $figures[$driver][] = measure($argv[1], $server, $driver, $connections);
            }
        }
        $show = static fn(array $all): string => \in_array(null, $all, true) ? 'fails' : sprintf('%.1f µs', min($all));
        echo "| {$server} | {$connections} | ", implode(' | ', array_map($show, $figures)), " |\n";
    }
}
