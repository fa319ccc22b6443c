<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\ext\HttpServer;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;

/**
 * The requests in hand. One that needs more than a single call gets its Exchange when that is first asked for.
 *
 * @internal
 */
final class Exchanges
{
    /** @var array<int, Group> the scope of each, by its id */
    public $groups = [];

    /** @var array<int, Exchange> */
    public $made = [];

    public readonly Broadcaster $broadcaster;

    /** @var array<int, true> those that go on when their client leaves */
    private array $outlasting = [];

    /** @param int $timeout nanoseconds; 0 for none */
    public function __construct(
        public readonly Loop $loop,
        public readonly HttpServer $server,
        public readonly int $timeout,
    ) {
        $this->broadcaster = new Broadcaster($server);
    }

    /** @mago-expect lint:no-boolean-flag-parameter */
    public function outlastClient(int $id, bool $outlasts): void
    {
        if ($outlasts) {
            $this->outlasting[$id] = true;
        } else {
            unset($this->outlasting[$id]);
        }
        if (isset($this->made[$id])) {
            $this->made[$id]->cancelOnLeave = !$outlasts;
        }
    }

    /** Null once the request has ended. */
    public function get(int $id): ?Exchange
    {
        return isset($this->groups[$id])
            ? ($this->made[$id] ??= new Exchange(
                $id,
                $this->server,
                $this->broadcaster,
                $this->loop,
                $this->groups[$id],
                $this->timeout,
                !isset($this->outlasting[$id]),
            ))
            : null;
    }
}
