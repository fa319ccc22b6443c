--TEST--
RedisArray, RedisCluster and psubscribe() park
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$key = 'clients' . getmypid();
$array = new RedisArray(['127.0.0.1:' . port_of('REDIS')]);
disturb('RedisArray', fn () => $array->blPop($key, 60)[1], function () use ($array, $key) {
    phasync::go(fn () => print("the next takes its turn: {$array->incr("$key-count")}\n"));
    connect_redis()->rPush($key, 'pushed');
});

foreach ([60, -1] as $timeout) {
    [$redis, $heard] = [connect_redis(), false];
    $redis->setOption(Redis::OPT_READ_TIMEOUT, $timeout);
    $listen = function ($redis, $pattern, $channel, $message) use (&$heard) {
        echo "$message, and its callback ", parks(fn () => usleep(1000)) ? 'parks' : 'blocks', "\n";
        $heard = true;
    };
    disturb('psubscribe', fn () => $redis->psubscribe(["$key$timeout*"], $listen), function ($caller) use ($key, $timeout, &$heard) {
        while (connect_redis()->publish("$key$timeout", 'news') === 0) {
            usleep(1000);
        }
        while (!$heard) {
            usleep(1000);
        }
        phasync::cancel($caller);
    });
}

[$ports, $configuration] = [[listen(), listen()], temporary_path()];
[$port, $bus] = array_map(fn ($one) => (int) explode(':', $one[1])[1], $ports);
$ports = null;
$options = "--bind 127.0.0.1 --port $port --cluster-enabled yes --cluster-port $bus --cluster-announce-ip 127.0.0.1 --cluster-config-file $configuration --save ''";
$node = proc_open("exec timeout 120 redis-server $options", [1 => ['pipe', 'w']], $pipes);
register_shutdown_function(fn () => proc_terminate($node));
while (!str_contains(fgets($pipes[1]), 'Ready to accept'));
($plain = connect_redis($port))->rawCommand('CLUSTER', 'ADDSLOTS', ...range(0, 16383));
while (!str_contains($plain->rawCommand('CLUSTER', 'INFO'), 'cluster_state:ok')) {
    usleep(50_000);
}
$cluster = phasync::run(fn () => new RedisCluster(null, ["127.0.0.1:$port"]));
disturb('RedisCluster', fn () => $cluster->blPop([$key], 60)[1], fn () => $plain->rPush($key, 'pushed'));
$cluster->set('next', 'fresh');
disturb('cancelled', fn () => $cluster->blPop([$key], 60), phasync::cancel(...));
$plain->rPush($key, 'stale');
echo 'the next command: ', $cluster->get('next'), "\n";

phasync::run(fn () => $cluster->multi()->set('{a}first', 'half'));
$plain->rawCommand('CLIENT', 'PAUSE', 300);
disturb('cancelled in MULTI', fn () => $cluster->set('{a}second', 'half'), phasync::cancel(...));
show_error(fn () => $cluster->set('{a}third', 'half')->exec());
outcome($cluster->discard(...));
echo json_encode($cluster->mget(['{a}first', '{a}second', '{a}third'])), "\n";
?>
--EXPECT--
RedisArray: "pushed"
the next takes its turn: 1
news, and its callback parks
psubscribe: phasync\CancelledException: The coroutine was cancelled
news, and its callback parks
psubscribe: phasync\CancelledException: The coroutine was cancelled
RedisCluster: "pushed"
cancelled: phasync\CancelledException: The coroutine was cancelled
the next command: fresh
cancelled in MULTI: phasync\CancelledException: The coroutine was cancelled
RedisClusterException: The transaction was lost when a call in it was cancelled: call discard() to go on without it
[false,false,false]
