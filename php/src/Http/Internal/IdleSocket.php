<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Request;
use phasync\Http\WebSocket;

/**
 * A WebSocket that waits for its next message without a Fiber or a scope.
 *
 * @internal
 */
final class IdleSocket
{
    public function __construct(
        public readonly Request $request,
        public readonly WebSocket $socket,
    ) {}
}
