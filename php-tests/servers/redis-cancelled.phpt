--TEST--
After a cancelled call a Redis is as it was, or says that its transaction is lost
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$key = 'cancelled' . getmypid();
$cut = fn (Closure $call) => phasync::run(fn () => phasync::cancel(phasync::go($call)));
($redis = connect_redis())->set($key, 'database 0');
$redis->select(3);
$redis->set($key, 'database 3');

$cut(fn () => $redis->blPop(["$key-none"], 60));
echo 'outside: ', $redis->get($key), "\n";
$cut(fn () => $redis->blPop(["$key-none"], 60));
echo 'inside: ', phasync::run(fn () => $redis->get($key)), "\n";
$cut(fn () => $redis->blPop(["$key-none"], 60));
$cut(fn () => $redis->blPop(["$key-none"], 60));
$redis->isConnected();
echo 'twice, and in a pipeline: ', $redis->pipeline()->get($key)->exec()[0], "\n";
$cut(fn () => $redis->pipeline()->get($key)->blPop(["$key-none"], 60)->exec());
echo 'after a pipeline: ', $redis->get($key), "\n";

phasync::run(fn () => $redis->watch($key));
$cut(fn () => $redis->blPop(["$key-none"], 60));
echo 'WATCH: ', outcome(fn () => $redis->multi()), "\n";
$redis->unwatch();
echo $redis->get($key), "\n";

// A server that says OK to MULTI, and no more.
[$server, $address] = listen();
$stalled = connect_redis(explode(':', $address)[1]);
$peer = stream_socket_accept($server);
phasync::run(function () use ($stalled, $peer) {
    phasync::go(fn () => fread($peer, 100) && fwrite($peer, "+OK\r\n"));
    $stalled->multi();
});
$cut(fn () => $stalled->set('first', 'half'));
echo 'MULTI: ', outcome(fn () => $stalled->set('second', 'half')), "\n", outcome($stalled->exec(...)), "\n";
$stalled->discard();
fclose($server);
echo 'with the server gone: ', strtok(outcome(fn () => $stalled->get($key)), ':'), "\n";
$stalled->connect('127.0.0.1', port_of('REDIS'));
echo $stalled->get($key), "\n";
?>
--EXPECT--
outside: database 3
inside: database 3
twice, and in a pipeline: database 3
after a pipeline: database 3
WATCH: RedisException: The transaction was lost when a call in it was cancelled: call discard() to go on without it
database 3
MULTI: RedisException: The transaction was lost when a call in it was cancelled: call discard() to go on without it
RedisException: The transaction was lost when a call in it was cancelled: call discard() to go on without it
with the server gone: RedisException
database 0
