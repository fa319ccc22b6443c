<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use Generator;
use phasync\CancelledException;
use phasync\ext\HttpServer;
use phasync\ext\LoopCode;
use phasync\Http\RequestException;
use phasync\Internal\Core\Wait;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;

/**
 * One request's body and reply, as calls that wait. Any coroutine of the request may make them.
 *
 * A handler that has called begin() answers by itself, and returns null. It may go on after finish().
 *
 * @internal
 * @mago-expect lint:too-many-methods
 */
#[LoopCode]
final class Exchange
{
    private const SLICE = 65_536;

    /** The client has left, or the server has answered in the handler's place. */
    public bool $isGone = false;
    public bool $isAnswered = false;
    /** False for a page, which goes on after the server has answered at the timeout. */
    public bool $cancelOnTimeout;

    /** @var ?Closure(): void is called if the client leaves, for one that is not cancelled then */
    public ?Closure $onLeave = null;

    private bool $isBodyTaken = false;
    /** The first waiter's slot. That is far smaller than a flag, and most requests have no second waiter. */
    private ?int $slot = null;
    /** @var list<Closure(): void> */
    private array $atEnd = [];

    /**
     * @param ?Group $group the request's scope, until that ends or its WebSocket is idle
     * @param bool $cancelOnLeave if not, writes return false and reads throw once its client has left
     *
     * @mago-expect lint:excessive-parameter-list
     */
    public function __construct(
        public readonly int $id,
        public readonly HttpServer $server,
        public readonly Broadcaster $broadcaster,
        private readonly Loop $loop,
        public ?Group $group,
        public bool $cancelOnLeave,
    ) {
        $this->cancelOnTimeout = $cancelOnLeave;
    }

    /** @return Generator<int, string> */
    public function body(): Generator
    {
        if ($this->isBodyTaken) {
            throw new \LogicException("The request's body has been taken already, as a stream or as a form");
        }
        $this->isBodyTaken = true;
        while (($piece = $this->read()) !== null) {
            yield $piece;
        }
    }

    /** The next piece of the body, or null after the last. */
    public function read(): ?string
    {
        while (($piece = $this->server->read($this->id)) === IoStatus::WouldBlock) {
            $this->wait();
        }
        if (!\is_string($piece)) {
            return $piece === IoStatus::End ? null : throw new RequestException("The request's body was cut short");
        }
        return $piece;
    }

    /**
     * Opens the reply. Returns false if it takes no body, as that to HEAD does not, or the client has left.
     *
     * @param array<array-key, mixed> $headers values or lists of them under their names; or whole lines, in a list
     *
     * @mago-expect lint:no-boolean-flag-parameter
     */
    public function begin(int $status, array $headers, string $reason = '', bool $areEvents = false): bool
    {
        $isOpen = $this->server->begin($this->id, $status, $headers, $reason, $areEvents);
        $this->isAnswered = true;
        return $isOpen;
    }

    /** Waits while the client is behind. Returns false once it has left. Throws LogicException past a declared length. */
    public function write(string $data): bool
    {
        for ($at = 0; $at < strlen($data); $at += self::SLICE) {
            if (!$this->push(substr($data, $at, self::SLICE)) || !$this->awaitRoom()) {
                return false;
            }
        }
        return !$this->isGone;
    }

    /** Like write(), where no wait is allowed: the server keeps what the client does not take. */
    public function push(string $data): bool
    {
        return $this->server->write($this->id, $data);
    }

    public function isBehind(): bool
    {
        return $this->server->room($this->id) === IoStatus::WouldBlock;
    }

    /** Ends the reply so that the client cannot take it for whole. */
    public function cut(): void
    {
        $this->server->fail($this->id, 500);
    }

    /** Waits until the client has taken most of what was written. Returns false once it has left. */
    public function awaitRoom(): bool
    {
        while ($this->isBehind()) {
            $this->wait();
        }
        return !$this->isGone;
    }

    public function finish(): bool
    {
        return $this->server->finish($this->id);
    }

    /**
     * Writes each piece, and finishes.
     *
     * @param iterable<mixed, mixed> $pieces
     * @param ?Closure(mixed): string $format makes each into whole lines, which are written at once
     */
    public function writeAll(iterable $pieces, ?Closure $format = null): void
    {
        $generator = $pieces instanceof Generator ? $pieces : null;
        try {
            foreach ($pieces as $piece) {
                if (
                    !(
                        $format === null
                            ? $this->write(self::text($piece))
                            : $this->push($format($piece)) && $this->awaitRoom()
                    )
                ) {
                    if (!$this->cancelOnLeave) {
                        return; // The pieces are a page's, which decides for itself whether to go on.
                    }
                    $this->cancel();
                    throw new CancelledException('The client has left');
                }
            }
        } catch (CancelledException $cancelled) {
            // Its `finally` may wait under a shield now, and could not if it were left to be freed.
            $generator?->throw($cancelled);
            throw $cancelled;
        }
        $this->finish();
    }

    /** @param array<array-key, mixed> $headers */
    public function sendFile(int $status, array $headers, string $path): void
    {
        $this->server->sendFile($this->id, $status, $headers, '', $path);
        $this->isAnswered = true;
    }

    /** @param Closure(): void $fn is called when the request's scope has ended. It must not wait or throw */
    public function atEnd(Closure $fn): void
    {
        $this->atEnd[] = $fn;
    }

    /** Waits until the server has an event for this request. */
    public function wait(): void
    {
        if ($this->slot !== null) {
            $this->loop->flags->await($this->loop->flags->waitersOf($this), null);
            return;
        }
        try {
            $this->loop->io->park($this->slot = Loop::$core->newSlot(), null, Wait::CLIENT);
        } finally {
            $this->slot = null;
        }
    }

    public function notify(ServerEvent $event): void
    {
        $this->isGone = $this->isGone || $event !== ServerEvent::Ready;
        if ($event === ServerEvent::Timeout && $this->group !== null && $this->cancelOnTimeout) {
            /** @var Member $owner */
            $owner = $this->group->owner;
            $this->loop->cancellation->expire($owner);
        } elseif ($event === ServerEvent::Gone && $this->cancelOnLeave) {
            $this->cancel();
        } elseif ($event === ServerEvent::Gone && $this->onLeave !== null) {
            ($this->onLeave)();
        }
        $this->wake();
    }

    public function end(): void
    {
        foreach ($this->atEnd as $fn) {
            $fn();
        }
        [$this->atEnd, $this->group, $this->onLeave] = [[], null, null];
        $this->notify(ServerEvent::Gone); // A coroutine of another request may have got hold of it.
    }

    private static function text(mixed $piece): string
    {
        return is_string($piece) || $piece instanceof \Stringable || is_int($piece) || is_float($piece)
            ? (string) $piece
            : throw new \TypeError("A piece of a response's body must be a string, not " . get_debug_type($piece));
    }

    public function cancel(): void
    {
        if ($this->group !== null) {
            $this->loop->cancellation->cancelGroup($this->group);
        }
    }

    private function wake(): void
    {
        if ($this->slot !== null) {
            Loop::$core->unpark($this->slot);
        }
        $this->loop->flags->raise($this);
    }
}
