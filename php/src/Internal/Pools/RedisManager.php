<?php

declare(strict_types=1);

namespace phasync\Internal\Pools;

use Closure;
use Redis;
use WeakMap;

/**
 * What Pool::redis() does to a connection before and after a loan. One that fails here is dropped.
 *
 * @internal
 */
final class RedisManager
{
    private const OPTIONS = [
        Redis::OPT_SERIALIZER,
        Redis::OPT_PREFIX,
        Redis::OPT_READ_TIMEOUT,
        Redis::OPT_SCAN,
        Redis::OPT_COMPRESSION,
        Redis::OPT_REPLY_LITERAL,
    ];

    /** @var WeakMap<Redis, array{options: array<int, mixed>, database: int}> each as $connect left it */
    private WeakMap $original;

    private int $checks = 0;

    public function __construct(
        private readonly Closure $connect,
    ) {
        $this->original = new WeakMap();
    }

    public function make(): Redis
    {
        $redis = ($this->connect)();
        if (!$redis instanceof Redis) {
            throw new \TypeError('Argument $connect must return a Redis, ' . get_debug_type($redis) . ' returned');
        }
        if (isset($this->original[$redis])) {
            throw new \LogicException('Argument $connect must return a new connection each time');
        }
        $options = array_combine(self::OPTIONS, array_map($redis->getOption(...), self::OPTIONS));
        $this->original[$redis] = ['options' => $options, 'database' => (int) $redis->getDbNum()];
        return $redis;
    }

    /** An echo, and not a ping: a reply that an earlier borrower gave up on must not pass for this one. */
    public function validate(Redis $redis): bool
    {
        $database = $this->original[$redis]['database'];
        // When phpredis connects again, it may still report a database that it has not selected.
        $mustSelect = $database !== 0 || $redis->getDbNum() !== 0;
        $echo = 'phasync ' . ++$this->checks;
        return Probe::passes(static function () use ($redis, $database, $mustSelect, $echo): bool {
            $redis->pipeline();
            $redis->rawCommand('UNWATCH');
            if ($mustSelect) {
                $redis->select($database);
            }
            $redis->rawCommand('ECHO', $echo);
            $replies = $redis->exec();
            return \is_array($replies) && !\in_array(false, $replies, true) && array_pop($replies) === $echo;
        });
    }

    public function reset(Redis $redis): void
    {
        if ($redis->getMode() !== Redis::ATOMIC && !Probe::passes(static fn(): bool => $redis->discard() === true)) {
            throw new \RuntimeException('The transaction could not be discarded');
        }
        foreach ($this->original[$redis]['options'] as $option => $value) {
            if ($redis->getOption($option) !== $value) {
                // A read timeout of 0 stands for the default only when connecting.
                $isDefault = $option === Redis::OPT_READ_TIMEOUT && $value === 0.0;
                if ($isDefault) {
                    throw new \RuntimeException('The timeout is changed');
                }
                $redis->setOption($option, $value ?? '');
            }
        }
        $redis->clearLastError();
    }
}
