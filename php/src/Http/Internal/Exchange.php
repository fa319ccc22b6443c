<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use Fiber;
use Generator;
use phasync;
use phasync\CancelledException;
use phasync\ext\HttpServer;
use phasync\Http\RequestException;

/**
 * One request's body and reply, as calls that wait. Any coroutine of the request may make them.
 *
 * A handler that has called begin() answers by itself, and returns null. It may go on after finish().
 *
 * @internal
 */
final class Exchange
{
    /** For begin(): the handler's time stops while the reply is open; it goes on; or the reply is an event stream. */
    public const UNTIMED = 0;
    public const TIMED = 1;
    public const EVENTS = 2;

    private const SLICE = 65_536;

    /** Whether the request is cancelled when its client leaves. If not, writes return false and reads throw. */
    public bool $cancelOnLeave = true;
    /** The client has left, or the server has answered in the handler's place. */
    public bool $isGone = false;
    public bool $isAnswered = false;
    public bool $isWebSocket = false;
    public bool $isCancelled = false;
    public bool $hasTimedOut = false;

    private bool $isBodyTaken = false;
    /** The first waiter's. It is far smaller than a flag, and most have no second. */
    private ?int $slot = null;
    /** @var list<Closure(): void> */
    private array $atEnd = [];

    public function __construct(
        public readonly int $id,
        public readonly HttpServer $server,
        public readonly Broadcaster $broadcaster,
        private readonly Fiber $fiber,
    ) {}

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
        while (($piece = $this->server->read($this->id)) === true) {
            $this->wait();
        }
        return $piece === false ? throw new RequestException("The request's body was cut short") : $piece;
    }

    /**
     * Opens the reply. False if it takes no body, as that to HEAD does not, or the client has left.
     *
     * @param array<array-key, mixed> $headers values or lists of them under their names; or whole lines, in a list
     */
    public function begin(int $status, array $headers, string $reason = '', int $mode = self::UNTIMED): bool
    {
        $isOpen = $this->server->stream($this->id, $status, $headers, $reason, $mode);
        $this->isAnswered = true;
        return $isOpen;
    }

    /** Waits while the client is behind. False once it has left. Throws LengthException past a declared length. */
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

    /** Waits until the client has taken most of what was written. False once it has left. */
    public function awaitRoom(): bool
    {
        while (($hasRoom = $this->server->hasRoom($this->id)) === false) {
            $this->wait();
        }
        return $hasRoom !== null;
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
                if (!($format === null ? $this->write(self::text($piece)) : $this->push($format($piece)) && $this->awaitRoom())) {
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
        $this->server->sendFile($this->id, $status, $headers, $path);
        $this->isAnswered = true;
    }

    /** Gives the handler this long from now, or no limit for 0. */
    public function setTimeout(float $seconds): void
    {
        $this->server->setTimeout($this->id, $seconds);
    }

    /** @param Closure(): void $fn is called when the request's scope has ended. It must not wait or throw */
    public function atEnd(Closure $fn): void
    {
        $this->atEnd[] = $fn;
    }

    /** Waits until the server has news of this request. */
    public function wait(): void
    {
        if ($this->slot !== null) {
            phasync::awaitFlag($this);
            return;
        }
        $loop = phasync::getLoop();
        try {
            $loop->park($this->slot = $loop->getSlot());
        } finally {
            $this->slot = null;
        }
    }

    /** @param HttpServer::READY|HttpServer::GONE|HttpServer::TIMEOUT $event */
    public function notify(int $event): void
    {
        $this->isGone = $this->isGone || $event !== HttpServer::READY;
        $this->hasTimedOut = $this->hasTimedOut || ($event === HttpServer::TIMEOUT && !$this->isWebSocket);
        if ($event === HttpServer::TIMEOUT || ($event === HttpServer::GONE && $this->cancelOnLeave)) {
            $this->cancel();
        }
        $this->wake();
    }

    public function end(): void
    {
        foreach ($this->atEnd as $fn) {
            $fn();
        }
        $this->atEnd = [];
        // For a coroutine of another request that has got hold of it.
        $this->isGone = $this->isCancelled = true;
        $this->wake();
    }

    private static function text(mixed $piece): string
    {
        return is_string($piece) || $piece instanceof \Stringable || is_int($piece) || is_float($piece)
            ? (string) $piece
            : throw new \TypeError("A piece of a response's body must be a string, not " . get_debug_type($piece));
    }

    private function cancel(): void
    {
        if (!$this->isCancelled) {
            $this->isCancelled = true;
            phasync::cancel($this->fiber);
        }
    }

    private function wake(): void
    {
        if ($this->slot !== null) {
            phasync::getLoop()->unpark($this->slot);
        }
        phasync::raiseFlag($this);
    }
}
