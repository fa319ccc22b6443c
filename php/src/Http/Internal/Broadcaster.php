<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\ext\HttpServer;
use phasync\ext\LoopCode;
use phasync\Internal\Topics\Sink;

/**
 * Hands each message of a topic to the server, which writes it to the WebSockets that have subscribed.
 *
 * @internal
 */
#[LoopCode]
final class Broadcaster implements Sink
{
    private const HIGH_WATER = 262_144;
    private const TRY_AGAIN_LATER = 1013;

    /** @var array<array-key, array<int, int>> the ids of each topic's sockets */
    private array $members = [];

    public function __construct(
        private readonly HttpServer $server,
    ) {}

    public function add(string $name, int $id): void
    {
        $this->members[$name][$id] = $id;
    }

    public function remove(string $name, int $id): void
    {
        if (isset($this->members[$name][$id]) && \count($this->members[$name]) === 1) {
            unset($this->members[$name]);
        } else {
            unset($this->members[$name][$id]);
        }
    }

    #[\Override]
    public function deliver(string $name, string $text): void
    {
        if (isset($this->members[$name])) {
            $this->server->broadcast($this->members[$name], $text);
        }
    }

    #[\Override]
    public function isBehind(): bool
    {
        return $this->server->broadcastBacklog() > self::HIGH_WATER;
    }

    #[\Override]
    public function lose(): void
    {
        foreach ($this->members as $ids) {
            foreach ($ids as $id) {
                $this->server->close($id, self::TRY_AGAIN_LATER, '');
            }
        }
    }
}
