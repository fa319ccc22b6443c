--TEST--
phpredis parks, and guards a connection that is in use
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$key = 'key' . getmypid();
compare('a whole session', function () use ($key) {
    $redis = connect_redis(relayed('REDIS'));
    return [
        $redis->set($key, str_repeat('x', 1 << 20)),
        strlen($redis->get($key)),
        $redis->lPush($key, 'x'),
        strtok($redis->getLastError(), ' '),
        $redis->multi()->del($key)->incr($key)->exec(),
        $redis->pipeline()->incr($key)->del($key)->exec(),
    ];
});
compare('blPop', function () use ($key) {
    $redis = connect_redis();
    meanwhile(fn () => connect_redis()->rPush($key, 'pushed'));
    return $redis->blPop([$key], 60)[1];
});
compare('a read timeout', function () use ($key) {
    ($redis = connect_redis())->setOption(Redis::OPT_READ_TIMEOUT, 0.02);
    meanwhile();
    try {
        $redis->blPop(["$key-never"], 60);
    } catch (RedisException $error) {
        return $error::class;
    }
});

[$redis, $heard] = [connect_redis(), null];
$listen = function ($redis, $channel, $message) use (&$heard) {
    $heard = $message;
    sleep(1000);
};
disturb('a subscriber, cancelled in its callback', fn () => $redis->subscribe([$key], $listen), function ($caller) use ($key, &$heard) {
    for ($publisher = connect_redis(); $heard === null; usleep(1000)) {
        $publisher->publish($key, 'news');
    }
    echo "heard $heard\n";
    phasync::cancel($caller);
});

$redis = connect_redis();
disturb('the first user', function () use (&$redis, $key) {
    return $redis->blPop([$key], 60)[1];
}, function () use (&$redis, $key) {
    show_error(fn () => $redis->get($key));
    show_error(fn () => $redis->close());
    $redis = connect_redis();
    $redis->rPush($key, 'mine');
});

[$server, $address] = listen();
$scanner = connect_redis(explode(':', $address)[1]);
disturb('its cursor is replaced', function () use ($scanner, &$cursor) {
    return [$scanner->scan($cursor), (int) $cursor];
}, function () use ($server, &$cursor) {
    $cursor = [$server];
    fwrite($GLOBALS['client'] = stream_socket_accept($server), "*2\r\n$1\r\n7\r\n*1\r\n$1\r\nk\r\n");
});

$redis->set("$key-next", 'fresh');
disturb('cancelled', fn () => $redis->blPop([$key], 60), phasync::cancel(...));
connect_redis()->rPush($key, 'stale');
echo 'the next command: ', outcome(fn () => $redis->get("$key-next")), "\n";

class Sleeper
{
    public function __wakeup(): void
    {
        echo '__wakeup: ', parks(fn () => usleep(1000)) ? 'parks' : 'blocks', "\n";
    }
}
($redis = connect_redis())->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_PHP);
$redis->set("$key-object", new Sleeper());
phasync::run(fn () => $redis->get("$key-object"));
?>
--EXPECT--
a whole session parks: [true,1048576,false,"WRONGTYPE",[1,1],[2,1]]
blPop parks: "pushed"
a read timeout parks: "RedisException"
heard news
a subscriber, cancelled in its callback: phasync\CancelledException: The coroutine was cancelled
LogicException: Redis::get(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: Redis::close(): the connection is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
the first user: "mine"
its cursor is replaced: [["k"],7]
cancelled: phasync\CancelledException: The coroutine was cancelled
the next command: "fresh"
__wakeup: parks
