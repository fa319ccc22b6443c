<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Internal\Process\ChildSide;

use function phasync\ext\pool_head;
use function phasync\ext\pool_variables;

/**
 * A process of the pool, as its worker sees it. It is ended when this is dropped. src/pool/wire.rs has the messages.
 *
 * @internal
 */
final class PoolProcess
{
    private const HEAD = 5;

    /** Whether it has ended its request, and can take another. */
    public bool $isIdle = false;

    private string $buffer = '';

    /** @param resource $socket */
    public function __construct(
        private readonly mixed $socket,
    ) {
        stream_set_blocking($socket, false);
        stream_set_read_buffer($socket, 0);
        ChildSide::$private[(int) $socket] = $socket;
    }

    public function __destruct()
    {
        unset(ChildSide::$private[(int) $this->socket]);
    }

    /** @param array<string, string> $server */
    public static function message(Request $request, array $server, Body $body): string
    {
        $variables = pool_variables($request->head, $request->origin, $server, $body->length);
        $names = implode("\0", array_keys($variables)) . "\0";
        $values = implode("\0", $variables) . "\0";
        if (substr_count($values, "\0") !== \count($variables)) {
            throw new \ValueError('A variable of the request has a zero byte');
        }
        [$file, $text] = \is_string($body->content)
            ? ['', $body->content]
            : [stream_get_meta_data($body->content)['uri'], ''];
        $fields = pack('Na*Na*Na*', \strlen($names), $names, \strlen($values), $values, \strlen($file), $file);
        return pack('aN', 'R', \strlen($fields) + \strlen($text)) . $fields . $text;
    }

    /** Waits for the first answer. Returns false if the process has ended without reading the request. */
    public function send(string $message): bool
    {
        $this->isIdle = false;
        while (($count = @fwrite($this->socket, $message)) !== \strlen($message)) {
            if ($count === false) {
                return false;
            }
            $message = substr($message, $count);
            phasync::writable($this->socket);
        }
        // The kernel resets a socket that is closed with data unread.
        return $this->fill() !== false && !str_starts_with($this->buffer, 'U');
    }

    /** Passes the reply on, until the page has ended. Returns null if the reply has been sent. */
    public function relay(Request $request): ?Response
    {
        $client = new ServerClient($request);
        [$head, $isOpen] = [null, true];
        while (true) {
            [$kind, $payload] = $this->receive();
            // Parts that have come together go on in one write.
            while ($kind === 'D' && $this->hasMessage() && str_contains('DFE', $this->buffer[0])) {
                [$kind, $more] = $this->receive();
                $payload .= $more;
            }
            switch ($kind) {
                case 'H':
                    $head = pool_head($payload);
                    break;
                case 'L':
                    Monitor::log($payload, $request);
                    break;
                case 'D':
                    // The process blocks in its write while this waits for the client.
                    if ($isOpen && ($client->send($head, $payload) === null || !$client->wait())) {
                        $isOpen = false;
                        @fwrite($this->socket, 'A');
                    }
                    $head = null;
                    break;
                case 'F':
                    if ($isOpen) {
                        $client->finishNow($head, $payload);
                    }
                    $isOpen = false;
                    break;
                case 'E':
                    $this->isIdle = true;
                    return $isOpen ? $client->finish($head, $payload) : null;
                default:
                    Monitor::log("The page's process " . ($payload === '' ? 'has ended' : $payload), $request);
                    if ($isOpen) {
                        $client->replace([502, [], '', -1], "Bad Gateway\n");
                    }
                    return null;
            }
        }
    }

    /** @return array{string, string} the kind is empty once the process has ended */
    private function receive(): array
    {
        while (!$this->hasMessage()) {
            if ($this->fill() !== true) {
                return ['', ''];
            }
        }
        $length = (int) unpack('N', $this->buffer, 1)[1];
        $message = [$this->buffer[0], substr($this->buffer, self::HEAD, $length)];
        $this->buffer = substr($this->buffer, self::HEAD + $length);
        return $message;
    }

    private function hasMessage(): bool
    {
        $size = \strlen($this->buffer) - self::HEAD;
        return $size >= 0 && $size >= (int) unpack('N', $this->buffer, 1)[1];
    }

    /** Waits for more. Returns null at the end, and false after a reset. */
    private function fill(): ?bool
    {
        do {
            phasync::readable($this->socket);
            $data = @fread($this->socket, 131_072);
        } while ($data === '' && !feof($this->socket));
        $this->buffer .= (string) $data;
        return $data === '' ? null : $data !== false;
    }
}
