--TEST--
Topics go between servers over Redis, and outlast its restart
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

[$held, $address] = listen();
fclose($held);
$port = explode(':', $address)[1];
$startRedis = function () use ($port) {
    $redis = new Program(['redis-server', '--bind', '127.0.0.1', '--port', $port, '--save', '', '--requirepass', 'p@ss']);
    $redis->expect('(?i)ready to accept');
    return $redis;
};
$app = <<<'PHP'
    return fn (Request $request) => $request->path === '/events'
        ? Response::events(Topic::subscribe('a:b'))
        : new Response(implode('', array_map(fn ($n) => Topic::publish('a:b', "$request->query$n"), range(1, (int) substr($request->path, 1)))));
    PHP;
$redis = $startRedis();
$servers = array_map(fn ($workers) => new Served($app, '--workers', $workers, '--topics', "redis://:p%40ss@$address"), ['2', '0']);
$clients = array_map(function ($server) {
    stream_get_line($client = $server->send("GET /events HTTP/1.0\r\n\r\n"), 4096, "\r\n\r\n");
    return $client;
}, $servers);
$next = fn ($client) => substr(stream_get_line($client, 4096, "\n\n"), 6);
$both = fn () => say(implode(' ', array_map($next, $clients)));

foreach ($servers as $server) {
    $server->get('/3000?n');
    say(json_encode(array_map(fn ($client) => array_map(fn () => $next($client), range(1, 3000)) === preg_filter('/^/', 'n', range(1, 3000)), $clients)));
}
output_of(['redis-cli', '-p', $port, '-a', 'p@ss', 'publish', 'phasync:a:b', 'outside']);
$both();

$redis->signal(SIGKILL);
$redis->finish();
array_map(fn ($server) => $server->program->expect('Topics stay on this machine'), $servers);
$servers[0]->get('/1?alone');
say($next($clients[0]));
$redis = $startRedis();
array_map(fn ($server) => $server->program->expect('is back$'), $servers);
$servers[0]->get('/1?again');
$both();

foreach (["redis://:wrong@$address", "redis://$address", "redis://{$servers[0]->url}"] as $url) {
    echo substr(output_of(Program::command(COMMAND, 'serve', "$server->directory/app.php", '--listen', '0', '--topics', strtr($url, ['http://' => '']))), 0, -13);
}
$clients = null;
echo $servers[0]->stop(), $servers[1]->stop();
?>
--EXPECTF--
[true,true]
[true,true]
outside outside
alone1
again1 again1
phasync: Cannot use Redis at tcp://127.0.0.1:%d for --topics: WRONGPASS %s
phasync: Cannot use Redis at tcp://127.0.0.1:%d for --topics: NOAUTH %s
phasync: Cannot use Redis at tcp://127.0.0.1:%d for --topics: it is not Redis
