<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\ext\HttpServer;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Interruptions;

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

    /** @var array<int, object> the requests that go on when their client leaves, or has been answered at the timeout */
    private array $outlasting = [];

    /**
     * @param int $timeout nanoseconds; 0 for none
     * @param \Closure(string, object): void $log gets a message, and the request that it is about
     */
    public function __construct(
        public readonly Loop $loop,
        public readonly HttpServer $server,
        public readonly int $timeout,
        public readonly \Closure $handler,
        private readonly \Closure $log,
    ) {
        $this->broadcaster = new Broadcaster($server);
    }

    /** @mago-expect lint:no-boolean-flag-parameter */
    public function outlastClient(int $id, object $request, bool $outlasts): void
    {
        if ($outlasts) {
            $this->outlasting[$id] = $request;
        } else {
            unset($this->outlasting[$id]);
        }
        if (isset($this->made[$id])) {
            $this->made[$id]->cancelOnLeave = $this->made[$id]->cancelOnTimeout = !$outlasts;
        }
    }

    public function notify(int $id, ServerEvent $event): void
    {
        $exchange = $this->made[$id] ?? $this->get($id);
        if ($event === ServerEvent::Timeout && isset($this->outlasting[$id]) && $exchange?->isAnswered === false) {
            $progress = Interruptions::progress($this->groups[$id]);
            $seconds = $this->timeout / 1e9;
            ($this->log)("Answered at the timeout of {$seconds} s, and goes on{$progress}", $this->outlasting[$id]);
        }
        $exchange?->notify($event);
    }

    /** Returns true if a request that has a scope is to be stopped for its timeout, and has not been yet. */
    public function isOverdue(int $id): bool
    {
        $isExempt =
            isset($this->outlasting[$id])
            || $this->groups[$id]->timedOut
            || ($this->made[$id] ?? null)?->isGone === true;
        return !$isExempt && $this->server->isOverdue($id);
    }

    /** Moves a request that has an Exchange to another scope, or with null out of any. */
    public function move(int $id, ?Group $group): void
    {
        $this->made[$id]->group = $group;
        if ($group === null) {
            unset($this->groups[$id]);
        }
    }

    /** Ends a request, and gives it back to the server. */
    public function release(int $id): void
    {
        ($this->made[$id] ?? null)?->end();
        unset($this->made[$id], $this->groups[$id]);
        $this->server->release($id);
    }

    /** Takes a body that has come with its head. That needs no Exchange, and so the request's Fiber can take the next. */
    public function takeWholeBody(int $id): ?string
    {
        return isset($this->groups[$id]) && !isset($this->made[$id]) ? $this->server->takeWholeBody($id) : null;
    }

    /** Returns null once the request has ended. */
    public function get(int $id): ?Exchange
    {
        return isset($this->groups[$id])
            ? ($this->made[$id] ??= new Exchange(
                $id,
                $this->server,
                $this->broadcaster,
                $this->loop,
                $this->groups[$id],
                !isset($this->outlasting[$id]),
            ))
            : null;
    }
}
