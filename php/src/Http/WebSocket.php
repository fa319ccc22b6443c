<?php

declare(strict_types=1);

namespace phasync\Http;

use phasync\Http\Internal\Exchange;

/**
 * An open WebSocket. Any number of coroutines may send, and pings are answered whatever they do.
 *
 * When it closes, a handler that has never called receive() is cancelled. Any other has a second to finish.
 */
final class WebSocket
{
    private const NORMAL = 1000;

    private bool $isBinary = false;
    /** @var array<array-key, true> */
    private array $topics = [];
    /** Kept once the server has forgotten the socket. */
    private ?int $closeCode = null;

    private function __construct(
        private readonly Exchange $exchange,
    ) {}

    /**
     * Null if the request has been refused.
     *
     * @internal
     * @param array<array-key, mixed> $headers
     */
    public static function open(Exchange $exchange, array $headers): ?self
    {
        $isOpen = $exchange->server->upgrade($exchange->id, 200, $headers, '');
        $exchange->stopClock();
        return $isOpen ? new self($exchange) : null;
    }

    /** The next message, or null once the socket has closed. */
    public function receive(): ?string
    {
        $exchange = $this->exchange;
        $exchange->cancelOnLeave = false;
        while (true) {
            $message = $exchange->server->receive($exchange->id);
            if ($message !== true) {
                $this->isBinary = $message !== null && $exchange->server->wasBinary();
                return $message;
            }
            $exchange->wait();
        }
    }

    /** Whether the last message that was received is binary, and not text. */
    public function isBinary(): bool
    {
        return $this->isBinary;
    }

    /**
     * Waits while the client is behind. False, and nothing is sent, once the socket has closed.
     *
     * @param ?bool $binary by default, whether the message is not UTF-8
     */
    public function send(string $message, ?bool $binary = null): bool
    {
        $exchange = $this->exchange;
        while (true) {
            $isSent = $exchange->server->send($exchange->id, $message, $binary);
            if ($isSent !== false) {
                return $isSent !== null;
            }
            $exchange->wait();
        }
    }

    /** Has the server send the client each message of a topic. That takes no coroutine, and is the fast way to reach many. */
    public function subscribe(string $topic): void
    {
        if ($this->closeCode() === null) {
            $this->topics[$topic] = true;
            $this->exchange->broadcaster->add($topic, $this->exchange->id);
        }
    }

    /** Undoes subscribe(). */
    public function unsubscribe(string $topic): void
    {
        unset($this->topics[$topic]);
        $this->exchange->broadcaster->remove($topic, $this->exchange->id);
    }

    /** Closes it. What was sent before still goes out. */
    public function close(int $code = self::NORMAL, string $reason = ''): void
    {
        $this->exchange->server->close($this->exchange->id, $code, $reason);
        $this->exchange->cancelOnLeave = false;
    }

    /** Null while it is open. 1005 if the client gave no code, and 1006 if the connection was lost. */
    public function closeCode(): ?int
    {
        $code = $this->closeCode ?? $this->exchange->server->closeCode($this->exchange->id);
        return $this->closeCode = $code === 0 ? null : $code;
    }

    /** @internal */
    public function end(): void
    {
        $this->close();
        $this->closeCode();
        foreach ($this->topics as $topic => $_) {
            $this->unsubscribe((string) $topic);
        }
    }
}
