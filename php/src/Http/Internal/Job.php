<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Request;
use phasync\Http\WebSocket;
use phasync\Internal\Structure\Group;

/**
 * What one of the Dispatcher's Fibers has in hand. The types are in comments, since these are assigned for each request.
 *
 * @internal
 */
final class Job implements \Stringable
{
    /** @var ?Request */
    public $request = null;

    /** @var Group the request's scope; not set for a page that sends a Response */
    public $group;

    public ?WebSocket $socket = null;

    /** @var bool the Fiber has waited or been preempted, and another has gone on with the turn */
    public $hasPaused = false;

    /** @var int the start of the round in which it began, in nanoseconds */
    public $since = 0;

    /** The name of its scope, made only when somebody asks. The query is left out, since it may hold secrets. */
    #[\Override]
    public function __toString(): string
    {
        return $this->request === null
            ? 'phasync: server'
            : $this->request->method . ' ' . substr($this->request->path, 0, 200);
    }
}
