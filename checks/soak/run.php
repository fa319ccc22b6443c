<?php

/**
 * Keeps a handler, Laravel with its queue workers, and WordPress under good and bad clients, on loopback, through
 * deployments and restarts of their database. Every reply must be right, every job done, and memory flat.
 *
 *   [MODULE=phasync.so] php -d extension=phasync.so checks/soak/run.php SECONDS [REQUESTS_A_SECOND]
 */

declare(strict_types=1);

namespace phasync\soak;

use phasync;
use RuntimeException;

require __DIR__ . '/../../php-tests/support/Installation.php';
require __DIR__ . '/processes.php';
foreach (['Clients', 'Database', 'Growth', 'Laravel', 'Load', 'Releases', 'Server', 'WordPress'] as $class) {
    require __DIR__ . "/{$class}.php";
}

const ROUNDS = 9;

/** Long enough for a worker to close its idle connections to the database. */
const REST_SECONDS = 2.5;

[$seconds, $rate] = [(float) ($argv[1] ?? 0), isset($argv[2]) ? (float) $argv[2] : INF];
if ($seconds < 30 || $seconds > 86_400 || $rate < 50) {
    fwrite(STDERR, "Usage: run.php SECONDS [REQUESTS_A_SECOND], with 30 to 86400 seconds and 50 requests or more\n");
    exit(2);
}
$hard = posix_getrlimit()['hard openfiles'];
posix_setrlimit(POSIX_RLIMIT_NOFILE, $hard, $hard);

$database = new Database();
[$servers, $problems, $load] = [[], [], new Load($rate)];
try {
    $servers[] =
        $handler = new Server(
            'handler',
            'Cannot accept connections for now|on purpose|^ *#\d+ ',
            __DIR__ . '/app.php',
            '--drain=4',
        );
    $servers[] = ($wordpress = new WordPress($database))->server;
    $servers[] = ($laravel = new Laravel($database))->server;
    $wordpress->logIn();
    // Blade writes a view in place, so one of two workers that both compile it can find it empty.
    $laravel->reader();
    $laravel->author();

    [$ofHandler, $ofLaravel] = [new Clients($handler), new Clients($laravel->server)];
    $load->add($ofHandler->keepAlive(...), clients: 8, percent: 25, requests: 10);
    $load->add($ofHandler->crowd(...), clients: 1, percent: 10, requests: 800);
    $load->add($ofHandler->http2(...), clients: 1, percent: 10, requests: 200);
    $load->add($ofHandler->reset(...), clients: 4, percent: 15, requests: 100);
    $load->add($ofHandler->hog(...), clients: 1, percent: 0.05);
    $load->add($ofHandler->upload(...), clients: 2, percent: 1);
    foreach ([$ofHandler, $ofLaravel] as $clients) {
        $load->add($clients->leave(...), clients: 2, percent: 2, requests: 2);
        $load->add($clients->websocket(...), clients: 3, percent: 2);
        $load->add($clients->events(...), clients: 2, percent: 1);
    }
    $load->add($laravel->reader(...), clients: 4, percent: 10);
    $load->add($laravel->release(...), clients: 1, percent: 3);
    $load->add($laravel->author(...), clients: 3, percent: 8, requests: 3);
    $load->add($laravel->customer(...), clients: 2, percent: 5);
    $load->add($wordpress->editor(...), clients: 3, percent: 0.9, requests: 3);

    // Every other deployment only moves the link.
    $load->run(0.2 * $seconds, $ofHandler->outstay(...), static function (float $end) use (
        $laravel,
        $servers,
        $seconds,
    ): void {
        do {
            phasync::sleep($seconds / 100);
            $laravel->releases->deploy();
            if (($laravel->releases->latest % 2) === 1) {
                phasync::all(array_map(static fn(Server $server) => $server->reload(...), $servers));
            }
        } while (Load::now() < $end);
    });

    // A reload would hide a leak, so the processes now stay. It would also rightly close on a stalled client.
    $load->add($ofHandler->stall(...), clients: 10, percent: 1);
    $load->add($ofLaravel->stall(...), clients: 10, percent: 1);
    $list = static fn(): array => array_map(static fn(Server $server): array => $server->processes(), $servers);
    $restart = static function (float $end) use ($database): void {
        phasync::sleep(($end - Load::now()) / 2);
        $database->restart();
    };
    $load->run(0.15 * $seconds, $restart);
    $laravel->server->warmUp('/wait?wait=1000000', 48);
    $wordpress->server->warmUp('/?feed=rss2', 12);
    $processes = $list();

    $growths = array_map(static fn(Server $server): Growth => new Growth($server->name), $servers);
    $growths[] = $ofQueue = new Growth('Queue');
    for ($round = 0; $round <= ROUNDS; $round++) {
        if ($round > 0) {
            $load->run((0.55 * $seconds) / ROUNDS, ...$round === 5 ? [$restart] : []);
        }
        $ofQueue->add(count($laravel->jobs), $laravel->holdingsOfQueue());
        // A worker keeps as many boots as it has lately needed, and each takes more than a megabyte.
        $laravel->withoutBoots(static function () use ($servers, $growths): void {
            usleep((int) (REST_SECONDS * 1e6));
            foreach ($servers as $number => $server) {
                $growths[$number]->add($server->replies, $server->holdings());
            }
        });
    }

    // That leaves out a leak inside a boot. With one visit at a time, each worker keeps just one.
    $alone = new Load($rate);
    $alone->add($laravel->tour(...), clients: 1, percent: 50, requests: 10);
    $growths[] = $ofBoot = new Growth('One boot of Laravel');
    for ($round = 0; $round <= ROUNDS; $round++) {
        $alone->run(max(0.5, (0.1 * $seconds) / ROUNDS));
        $ofBoot->add($laravel->server->replies, array_diff_key($laravel->server->holdings(), ['descriptors' => 0]));
    }
    $problems = [...($list() === $processes ? [] : ['A process has ended']), ...$alone->problems, ...$laravel->audit()];
    foreach ($growths as $growth) {
        array_push($problems, ...$growth->judge());
    }
} catch (RuntimeException $problem) {
    $problems[] = (string) $problem;
} finally {
    foreach ($servers as $server) {
        array_push($problems, ...$server->stop());
    }
    $database->stop();
}
$problems = [...$load->problems, ...$problems];
foreach ($servers as $server) {
    echo
        "{$server->name}: {$server->replies} right replies, and {$server->excused} errors while the database was away\n"
    ;
}
if (isset($laravel)) {
    [$jobs, $restarts] = [count($laravel->jobs), count($database->outages)];
    echo "{$jobs} jobs, {$laravel->releases->latest} releases, {$restarts} restarts of the database\n";
}
echo implode("\n", [...$problems, 'soak: ' . count($problems) . " problems\n"]);
exit((int) ($problems !== []));
