<?php

// Pages under load: `neighbours.php connect|crowd|failures|bcrypt fpm|phasync mysql|pgsql|none SECONDS`.

declare(strict_types=1);

namespace bench;

use Fpm;
use Served;

require __DIR__ . '/servers.php';

const MAX_CONNECTIONS = 100;

const QUERY_SECONDS = 0.2;

[, $case, $runtime, $driver] = $argv;
$seconds = (int) $argv[4];
[$database, $dsn] = $driver === 'none' ? [null, ''] : start_database($driver, MAX_CONNECTIONS);
$sleep = ($driver === 'mysql' ? 'SLEEP(' : 'pg_sleep(') . QUERY_SECONDS . ')';
// A page is a failure until it has its answer.
$query = static fn(string $sql): string => "http_response_code(500);
    (new PDO('{$dsn}'))->query('{$sql}')->fetchColumn() == 7 && http_response_code(200);";
$root = site([
    'connect.php' => $query('SELECT 7'),
    'crowd.php' => $query("SELECT 7, {$sleep}"),
    'bcrypt.php' => 'password_hash("secret", PASSWORD_BCRYPT, ["cost" => 12]);',
    'failures.php' => 'usleep(10_000);',
    'failing.php' => <<<'PHP'
        ini_set('display_errors', '0');
        usleep(50_000);
        function deep() { return array_map('deep', [1]); }
        match (random_int(1, 4)) {
            1 => deep(),
            2 => str_repeat('x', 1 << 30),
            3 => trigger_error('On purpose', E_USER_ERROR),
            4 => ob_start(fn() => trigger_error('On purpose', E_USER_ERROR)),
        };
        PHP,
    'light.php' => 'echo "Hello, world!";',
]);
array_map(static fn(string $file): bool => touch($file, time() - 60), glob("{$root}/*"));
$server = $runtime === 'fpm' ? new Fpm($root, 8) : new Served($root, '--workers', $case === 'crowd' ? '2' : '1');
$url = "{$server->url}/{$case}.php";
$status = fetch($url, '')[0];
$status === 200 || throw new \RuntimeException("Wrong reply: {$status}");

$cpu = static fn(): float => total(($server->fpm ?? $server->program)->id, cpu(...)) + total($database->id, cpu(...));
if ($case === 'connect') {
    $before = $cpu();
    $count = replies($wrk = start_wrk($url, 8, $seconds));
    $figures = ['ns' => ($cpu() - $before) / $count, ...Load::ofWrk($wrk->said)];
} elseif ($case === 'crowd') {
    $count = replies(start_wrk($url, 1000, $seconds));
    $figures = ['share' => $count / (($seconds * MAX_CONNECTIONS) / QUERY_SECONDS)];
} elseif ($case === 'failures') {
    replies($alone = start_wrk($url, 20, $seconds));
    $failing = start_wrk("{$server->url}/failing.php", 1, $seconds);
    replies($wrk = start_wrk($url, 20, $seconds));
    $failing->finish();
    str_contains($failing->said, 'Non-2xx') || throw new \RuntimeException("None failed: {$failing->said}");
    $figures = ['ratio' => Load::ofWrk($wrk->said)['p99'] / Load::ofWrk($alone->said)['p99']];
} else {
    $logins = start_wrk($url, 2, $seconds);
    replies($wrk = start_wrk("{$server->url}/light.php", 8, $seconds));
    replies($logins);
    $figures = Load::ofWrk($wrk->said);
}
$server instanceof Served && $server->stop();
$database?->signal($driver === 'mysql' ? SIGKILL : SIGQUIT);
$database?->finish();
echo json_encode($figures);
