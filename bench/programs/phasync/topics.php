<?php

// Messages through Redis: by the topics of a server without workers, and by phpredis in a coroutine.

declare(strict_types=1);

namespace bench\ours;

use phasync;
use phasync\Http\Options;
use phasync\Http\Response;
use phasync\Http\Server;
use phasync\Topic;

use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/../support.php';

const TEXT = '{"user":"ann","text":"A line of a chat, which is about as long as most are."}';

function connect(int $port): \Redis
{
    $redis = new \Redis();
    $redis->connect('127.0.0.1', $port);
    return $redis;
}

/** Returns the CPU time of $work, which runs beside a server whose topics go through Redis. */
function beside_server(int $port, \Closure $work): float
{
    $options = new Options(listen: '0', control: 'off', topics: "redis://127.0.0.1:{$port}");
    $server = new Server(static fn() => new Response(''), $options);
    $isReady = phasync::waitGroup();
    $isReady->add();
    $running = phasync::go($server->run(...), [$isReady->done(...)]);
    $isReady->await();
    $start = cpu();
    $work();
    $used = cpu() - $start;
    $server->stop();
    phasync::await($running);
    return $used;
}

/** Has Redis send $count messages to the subscribers of $channel, at next to no cost to this process. */
function flood(int $port, string $channel, int $count): void
{
    $script = "for i = 1, {$count} do redis.call('PUBLISH', ARGV[1], ARGV[2]) end";
    connect($port)->eval($script, [$channel, TEXT]);
}

function receive(int $count, int $port): array
{
    $topic = beside_server($port, static function () use ($count, $port): void {
        $messages = Topic::subscribe('chat');
        flood($port, 'phasync:chat', $count);
        foreach ($messages as $text) {
            if ($text === TEXT && --$count === 0) {
                return;
            }
        }
    });
    $left = $count;
    $start = cpu();
    phasync::go(static function () use ($port, $count): void {
        for ($redis = connect($port); $redis->pubsub('numsub', ['chat'])['chat'] === 0;) {
            phasync::sleep(0.001);
        }
        flood($port, 'chat', $count);
    });
    try {
        connect($port)->subscribe(['chat'], static function (\Redis $_redis, string $_channel, string $text) use (
            &$left,
        ): void {
            if ($text === TEXT && --$left === 0) {
                throw new \UnderflowException('All have come');
            }
        });
    } catch (\UnderflowException) {
        expect(0, $left, 'Messages left');
    }
    return ['topic' => $topic / $count, 'phpredis' => (cpu() - $start) / $count];
}

function publish(int $count, int $port): array
{
    $redis = connect($port);
    $calls = static fn(): int => (int) substr($redis->info('commandstats')['cmdstat_publish'] ?? '', \strlen('calls='));
    $wanted = $calls() + $count;
    $topic = beside_server($port, static function () use ($count, $calls, $wanted): void {
        for ($i = 0; $i < $count; ++$i) {
            Topic::publish('chat', TEXT);
        }
        while ($calls() < $wanted) {
            phasync::sleep(0.01);
        }
    });
    $start = cpu();
    for ($i = 0; $i < $count; ++$i) {
        $redis->publish('chat', TEXT);
    }
    expect($wanted + $count, $calls(), 'Messages');
    return ['topic' => $topic / $count, 'phpredis' => (cpu() - $start) / $count];
}

main(__NAMESPACE__, phasync::run(...));
