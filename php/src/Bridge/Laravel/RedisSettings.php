<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Redis;

/**
 * What a request may have changed on a client of phpredis, and that a coroutine's own client must have too.
 *
 * @internal
 */
final class RedisSettings
{
    /** @param array<int, mixed> $options */
    private function __construct(
        private readonly array $options,
        private readonly int|false $database,
    ) {}

    /** Null for any other client. */
    public static function of(mixed $client): ?self
    {
        if (!$client instanceof Redis) {
            return null;
        }
        $options = [];
        try {
            foreach ([Redis::OPT_PREFIX, Redis::OPT_SERIALIZER, Redis::OPT_COMPRESSION] as $option) {
                $options[$option] = $client->getOption($option) ?? '';
            }
            return new self($options, $client->getDbNum());
        } catch (\LogicException|\RedisException) {
            return null; // It has been handed to a coroutine that is using it, or has lost its server.
        }
    }

    public function applyTo(object $client): void
    {
        foreach ($this->options as $option => $value) {
            $client->setOption($option, $value);
        }
        if ($this->database !== false && $this->database !== $client->getDbNum()) {
            $client->select($this->database);
        }
    }
}
