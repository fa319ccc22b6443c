<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\ext\HttpServer;

/**
 * The requests in hand that need more than one call: each gets its Exchange when that is first asked for.
 *
 * @internal
 */
final class Exchanges
{
    /** @var array<int, \Fiber> of every request in hand, by its id */
    public array $fibers = [];
    /** @var array<int, Exchange> */
    public array $made = [];
    public readonly Broadcaster $broadcaster;

    public function __construct(public readonly HttpServer $server)
    {
        $this->broadcaster = new Broadcaster($server);
    }

    /** Null once the request has ended. */
    public function get(int $id): ?Exchange
    {
        return isset($this->fibers[$id]) ? $this->made[$id] ??= new Exchange($id, $this->server, $this->broadcaster, $this->fibers[$id]) : null;
    }
}
