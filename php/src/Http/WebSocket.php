<?php

declare(strict_types=1);

namespace phasync\Http;

use Closure;
use phasync\Http\Internal\Exchange;
use phasync\Http\Internal\IoStatus;
use phasync\Internal\Structure\Group;
use phasync\Uninterruptible;

/**
 * An open WebSocket. Any number of coroutines may send, and pings are answered whatever they do.
 *
 * When it closes, a handler that has called neither receive() nor listen() is cancelled. Any other has a second
 * to finish.
 */
final class WebSocket
{
    private const NORMAL = 1000;

    private bool $isBinary = false;
    /** @var array<array-key, true> */
    private array $topics = [];
    /** Kept once the server has forgotten the socket. */
    private ?int $closeCode = null;
    /** True from listen() until the close has been reported. */
    private bool $isListening = false;
    private ?Closure $onMessage = null;
    private ?Closure $onClose = null;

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
        return $isOpen ? new self($exchange) : null;
    }

    /** The next message, or null once the socket has closed. */
    #[Uninterruptible] // Preempted between its test and its wait, it would miss the server's event. So would send().
    public function receive(): ?string
    {
        $exchange = $this->exchange;
        $exchange->cancelOnLeave = false;
        while (($message = $exchange->server->receive($exchange->id)) === IoStatus::WouldBlock) {
            $exchange->wait();
        }
        $this->isBinary = \is_string($message) && $exchange->server->wasBinary();
        return \is_string($message) ? $message : null;
    }

    /**
     * Keeps the socket open after the handler's closure has returned, with no Fiber between its messages.
     *
     * From then on $onMessage gets each message, one after another. In the end $onClose gets the close code.
     *
     * @param ?Closure(string): mixed $onMessage
     * @param ?Closure(int): mixed $onClose
     */
    public function listen(?Closure $onMessage = null, ?Closure $onClose = null): void
    {
        [$this->isListening, $this->onMessage, $this->onClose] = [true, $onMessage, $onClose];
        $this->exchange->cancelOnLeave = false;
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
    #[Uninterruptible]
    public function send(string $message, ?bool $binary = null): bool
    {
        $exchange = $this->exchange;
        while (($status = $exchange->server->send($exchange->id, $message, $binary)) === IoStatus::WouldBlock) {
            $exchange->wait();
        }
        return $status === IoStatus::Ok;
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
    public function isListening(): bool
    {
        return $this->isListening;
    }

    /**
     * Calls the closures of listen() for what has come.
     *
     * @internal
     * @param ?Group $scope it waits for more while that has other coroutines, and with null until the socket closes
     */
    public function dispatch(?Group $scope): void
    {
        $exchange = $this->exchange;
        while ($this->isListening) {
            $message = $exchange->server->receive($exchange->id);
            if (\is_string($message)) {
                $this->isBinary = $exchange->server->wasBinary();
                if ($this->onMessage !== null) {
                    ($this->onMessage)($message);
                }
            } elseif ($message !== IoStatus::WouldBlock) {
                $this->isListening = false;
                if ($this->onClose !== null) {
                    ($this->onClose)($this->closeCode());
                }
            } elseif ($scope === null || \count($scope->members) > 1) {
                $exchange->wait();
            } else {
                return;
            }
        }
    }

    /**
     * Drops the messages that are still to come, for a handler that has failed.
     *
     * @internal
     */
    public function ignoreMessages(): void
    {
        $this->onMessage = null;
    }

    /** @internal */
    public function end(): void
    {
        // They most likely hold this socket.
        $this->onMessage = $this->onClose = null;
        $this->close();
        $this->closeCode();
        foreach ($this->topics as $topic => $_) {
            $this->unsubscribe((string) $topic);
        }
    }
}
