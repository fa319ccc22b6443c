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
        while (\strlen($length = (string) stream_get_contents($socket, 4)) === 4) {
            /** @var array{string, array{int, list<string>, string, int}, string}|false $message */
            $message = @unserialize((string) stream_get_contents($socket, (int) hexdec(bin2hex($length))), [
                'allowed_classes' => false,
            ]);
            [$method, $head, $data] = $message === false ? ['', null, ''] : $message;
            if ($method !== 'send' || $client->send($head, $data) === null || !$client->wait()) {
                $method === 'replace' && $head !== null ? $client->replace($head, $data) : null;
                $method === 'finish' ? $client->finishNow($head, $data) : null;
                break;
            }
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
