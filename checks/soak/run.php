<?php

/**
 * Keeps `phasync serve` under good and bad clients, on loopback, through reloads and restarts of its database.
 * Every reply must be right, and memory, descriptors and threads must end flat.
 *
 *   php -d extension=modules/phasync.so checks/soak/run.php SECONDS
 */

declare(strict_types=1);

namespace phasync\soak;

use Closure;
use phasync;
use RuntimeException;

require __DIR__ . '/../../php-tests/support/pages.php';
require __DIR__ . '/processes.php';
require __DIR__ . '/Clients.php';
require __DIR__ . '/Database.php';
require __DIR__ . '/Server.php';
require __DIR__ . '/Users.php';

/** How many clients of each kind visit at a time. */
const MIX = [
    'keepAlive' => 8,
    'hog' => 1,
    'reset' => 4,
    'stall' => 10,
    'crowd' => 1,
    'upload' => 2,
    'websocket' => 4,
    'events' => 4,
    'http2' => 1,
    'reader' => 4,
    'author' => 4,
];

/** How much each may grow. Allocators keep some of what they have once needed. */
const SLACK = ['resident kilobytes' => 1024, 'kilobytes in use' => 256];

/**
 * Repeats each visit until the time is up.
 *
 * @param list<Closure> $visits
 * @return list<string> what went wrong
 */
function load(array $visits, float $seconds): array
{
    $end = hrtime(true) + ($seconds * 1e9);
    $problems = [];
    $repeat = static function (Closure $visit) use ($end, &$problems): void {
        while (hrtime(true) < $end && count($problems) < 20) {
            $start = microtime(true);
            try {
                $visit();
            } catch (RuntimeException $problem) {
                $when = sprintf('from %s, for %.1f s', date('H:i:s', (int) $start), microtime(true) - $start);
                $problems[] = (new \ReflectionFunction($visit))->name . " ({$when}): {$problem->getMessage()}";
            }
        }
    };
    phasync::run(static fn(): array => array_map(static fn(Closure $visit) => phasync::go($repeat, [$visit]), $visits));
    sleep(2); // For the server to notice who has left.
    return $problems;
}

/** @return list<string> */
function growth(array $before, array $after): array
{
    $problems = array_keys($before) === array_keys($after) ? [] : ['A worker died'];
    foreach (array_intersect_key($after, $before) as $pid => $holdings) {
        foreach ($holdings as $name => $amount) {
            echo "  process {$pid}, {$name}: {$before[$pid][$name]}, then {$amount}\n";
            if ($amount > ($before[$pid][$name] + (SLACK[$name] ?? 0))) {
                $problems[] = "Process {$pid} grew in {$name}";
            }
        }
    }
    return $problems;
}

$seconds = (float) ($argv[1] ?? 0);
if ($seconds < 30 || $seconds > 86_400) {
    fwrite(STDERR, "Usage: run.php SECONDS, from 30 to 86400\n");
    exit(2);
}
$hard = posix_getrlimit()['hard openfiles'];
posix_setrlimit(POSIX_RLIMIT_NOFILE, $hard, $hard);

$database = new Database();
$server = new Server();
$clients = new Clients($server->address);
$users = new Users("http://{$server->address}", $database);
$visits = [];
foreach (MIX as $kind => $count) {
    array_push($visits, ...array_fill(0, $count, (method_exists($users, $kind) ? $users : $clients)->$kind(...)));
}
$reloads = 0;
$reload = static function () use ($server, &$reloads): void {
    phasync::sleep(2);
    $server->reload();
    $reloads++;
};
$restart = static function () use ($database, $seconds): void {
    phasync::sleep($seconds / 20);
    $database->restart();
    phasync::sleep($seconds / 20);
};

$problems = [];
try {
    // Blade writes a view in place, so one of two workers that both compile it can find it empty.
    $users->reader();
    $users->author();
    // A reload hides a leak, so the workers that are measured are left in place.
    $reloading = array_filter(
        $visits,
        static fn(Closure $visit): bool => (new \ReflectionFunction($visit))->name !== 'stall',
    );
    $problems = load([...$reloading, $clients->outstay(...), $reload], 0.3 * $seconds);
    array_push($problems, ...load([...$visits, $restart], 0.2 * $seconds));
    $before = $server->holdings();
    array_push($problems, ...load([...$visits, $restart], 0.5 * $seconds));
    array_push($problems, ...growth($before, $server->holdings()));
} finally {
    array_push($problems, ...$server->stop());
    $database->stop();
}
echo
    implode("\n", [
        ...$problems,
        "Laravel: {$users->replies} right replies, and {$users->excused} of 500 in {$database->restarts} restarts of its database",
        "soak: {$clients->replies} right replies, {$reloads} reloads, " . count($problems) . " problems\n",
    ])
;
exit((int) ($problems !== [] || $clients->replies === 0 || $users->replies === 0));
