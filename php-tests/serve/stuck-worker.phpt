--TEST--
A worker that is stuck in a call gets no request while another is free, on a new connection or on one that it has, and one that is never at rest shares its connections
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

const APP = 'return function (Request $request) {
    if ($request->path === "/stuck") {
        usleep(1000);
        ini_set("phasync.disable_hooks", "all");
        echo "stuck ", getmypid(), "\n";
        file_get_contents(__DIR__ . "/fifo");
        ini_restore("phasync.disable_hooks");
    }
    if ($request->path === "/busy/blocking") {
        // As a write that waits for the disk.
        ini_set("phasync.disable_hooks", "all");
        usleep(200);
        ini_restore("phasync.disable_hooks");
    }
    for ($end = hrtime(true) + 2e6; str_starts_with($request->path, "/busy") && hrtime(true) < $end;);
    return new Response(getmypid() . $request->body());
};';

function post(mixed $connection, string $target, string $body = ''): mixed
{
    fwrite($connection, "POST $target HTTP/1.1\r\nHost: test\r\nContent-Length: " . strlen($body) . "\r\n\r\n$body");
    return $connection;
}

/** Reads a reply and leaves its connection open. */
function body(mixed $connection): string
{
    preg_match('/Content-Length: (\d+)/i', (string) stream_get_line($connection, 4096, "\r\n\r\n"), $length);
    return $length ? stream_get_contents($connection, (int) $length[1]) : 'lost';
}

/** Has one of the two workers accept all that $connect makes, by keeping the other stuck meanwhile. */
function on_one_worker(Served $server, Closure $connect): void
{
    posix_mkfifo("{$server->directory}/fifo", 0o600);
    $waiting = post(open($server), '/stuck');
    $server->program->expect('stuck (\d+)');
    $connect();
    file_put_contents("{$server->directory}/fifo", '');
    body($waiting);
}

function open(Served $server): mixed
{
    $tls = stream_context_create(['ssl' => ['verify_peer' => false, 'verify_peer_name' => false]]);
    return stream_socket_client(str_starts_with($server->url, 'https') ? strtr($server->address, ['tcp' => 'tls']) : $server->address, context: $tls);
}

/** Makes one of the workers stuck, by way of $connection. Returns which, since a slow worker's connection can move too. */
function stick(Served $server, mixed $connection): int
{
    post($connection, '/stuck');
    return (int) $server->program->expect('stuck (\d+)');
}

$server = new Served(APP, '--workers', '2');
on_one_worker($server, function () use ($server, &$kept, &$http2) {
    for ($kept = []; count($kept) < 21; body(post($kept[] = open($server), '/')));
    http2_expect($http2 = $server->send(http2_start('/')), 0);
});
$stuck = stick($server, $waiting = array_pop($kept));

$replies = [...array_map($server->get(...), array_fill(0, 20, '/')), ...array_map(reply(...), array_map($server->ask(...), array_fill(0, 50, '/')))];
echo count($replies), ' replies from ', count(array_unique($replies)), ' worker, the stuck one: ', json_encode(in_array("200 $stuck", $replies)), "\n";

$free = substr($replies[0], 4);
$unused = array_pop($kept);
foreach (['first', 'second'] as $round) {
    array_map(fn ($connection, $n) => post(post($connection, '/', " $n"), '/', ' pipelined'), $kept, array_keys($kept));
    $right = array_filter($kept, fn ($connection, $n) => body($connection) . body($connection) === "$free $n$free pipelined", ARRAY_FILTER_USE_BOTH);
    echo "$round requests on kept connections: ", count($right), ' of ', count($kept), " from the free worker\n";
}
fwrite($kept[0], "GET / HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n");
echo 'one that has moved can be closed: ', json_encode(str_ends_with(wire($kept[0]), $free)), "\n";
// Under load the request above may have moved, and then the worker of this connection is the free one.
echo 'idle HTTP/2 is closed: ', json_encode(http2_expect($http2, 99) === null && (feof($http2) || fwrite($http2, http2_get(3, '/')) && http2_expect($http2, 0) === $free)), "\n";

file_put_contents("{$server->directory}/fifo", '');
var_dump(body($waiting) === "$stuck", body(post($unused, '/')) !== 'lost');
echo $server->stop();

foreach (['/busy', '/busy/blocking'] as $path) {
    $server = new Served(APP, '--workers', '2');
    on_one_worker($server, function () use ($server, &$kept) {
        for ($kept = []; count($kept) < 8; body(post($kept[] = open($server), '/')));
    });
    array_map(fn ($connection) => post($connection, $path, ' 0'), $kept);
    for ([$round, $workers, $wrong] = [0, [], 0]; $round < 300 && (count($workers) < 2 || min($workers) < 3); $round++) {
        $workers = [];
        foreach ($kept as $connection) {
            [$worker, $echo] = explode(' ', body($connection)) + [1 => null];
            [$workers[$worker], $wrong] = [($workers[$worker] ?? 0) + 1, $wrong + (int) ($echo !== "$round")];
            post($connection, $path, ' ' . $round + 1);
        }
    }
    echo "connections of $path are spread: ", json_encode($round < 300), ", $wrong wrong\n";
    array_map(body(...), $kept);
    echo $server->stop();
}

$pair = key_pair(new_directory(), 'localhost');
$server = new Served(APP, '--workers', '2', '--tls-cert', "$pair.crt", '--tls-key', "$pair.key");
on_one_worker($server, function () use ($server, &$kept) {
    for ($kept = []; count($kept) < 4; body(post($kept[] = open($server), '/')));
});
// Nor is a connection closed while the kernel has a part of its reply.
stream_get_line(post($kept[3], '/', str_repeat('x', 1_000_000)), 4096, "\r\n\r\n");
// A request that has begun is not idle, however long the stall.
fwrite($kept[1], "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 1\r\n\r\n");
$stuck = stick($server, $kept[0]);
echo 'idle TLS is closed: ', json_encode(@fread($kept[2], 1) == '' && feof($kept[2])), "\n";
fwrite($kept[1], '!');
post($kept[3], '/');
file_put_contents("{$server->directory}/fifo", '');
var_dump(body($kept[0]) === "$stuck", body($kept[1]) === "$stuck!");
var_dump(strlen((string) stream_get_contents($kept[3], strlen("$stuck") + 1_000_000)) - strlen("$stuck"), body($kept[3]) === "$stuck");
echo $server->stop();
?>
--EXPECT--
70 replies from 1 worker, the stuck one: false
first requests on kept connections: 19 of 19 from the free worker
second requests on kept connections: 19 of 19 from the free worker
one that has moved can be closed: true
idle HTTP/2 is closed: true
bool(true)
bool(true)
connections of /busy are spread: true, 0 wrong
connections of /busy/blocking are spread: true, 0 wrong
idle TLS is closed: true
bool(true)
bool(true)
int(1000000)
bool(true)
