<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Response;

/**
 * Carries a reply from a child process to its worker. Each message is a length in 4 bytes, and a call of a Client.
 *
 * @internal
 */
final class PipeClient implements Client
{
    /** @param resource $socket */
    public function __construct(
        private readonly mixed $socket,
    ) {
        stream_set_timeout($socket, -1);
    }

    /**
     * The worker's side. It returns once the reply is complete, or the child or the client has gone.
     *
     * @param resource $socket
     */
    public static function relay(mixed $socket, Client $client): void
    {
        stream_set_timeout($socket, -1);
        do {
            [$method, $head, $data] = self::read($socket);
        } while ($method === 'send' && $client->send($head, $data) !== null && $client->wait());
        if ($method === 'finish') {
            $client->finishNow($head, $data);
        } elseif ($method === 'replace' && $head !== null) {
            $client->replace($head, $data);
        }
    }

    public function send(?array $head, string $data): ?bool
    {
        return $this->write('send', $head, $data) ? false : null;
    }

    public function wait(): bool
    {
        return true;
    }

    public function finish(?array $head, string $data): ?Response
    {
        $this->finishNow($head, $data);
        return null;
    }

    public function finishNow(?array $head, string $data): void
    {
        $this->write('finish', $head, $data);
    }

    public function replace(array $head, string $data): void
    {
        $this->write('replace', $head, $data);
    }

    /**
     * No method, if the child has gone.
     *
     * @param resource $socket
     * @return array{string, ?array{int, list<string>, string, int}, string}
     */
    private static function read(mixed $socket): array
    {
        $length = (string) stream_get_contents($socket, 4);
        $text = \strlen($length) === 4 ? (string) stream_get_contents($socket, (int) unpack('N', $length)[1]) : '';
        /** @var array{string, ?array{int, list<string>, string, int}, string}|false $message */
        $message = @unserialize($text, ['allowed_classes' => false]);
        return $message === false ? ['', null, ''] : $message;
    }

    /**
     * It blocks: the page is all that this process has to do.
     *
     * @param ?array{int, list<string>, string, int} $head
     */
    private function write(string $method, ?array $head, string $data): bool
    {
        $message = serialize([$method, $head, $data]);
        set_error_handler(static fn(): bool => true);
        $count = fwrite($this->socket, pack('N', \strlen($message)) . $message);
        restore_error_handler();
        return $count === (4 + \strlen($message));
    }
}
