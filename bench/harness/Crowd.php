<?php

declare(strict_types=1);

namespace bench;

/** Many clients of one server, held by the harness itself, and what they cost it. */
final class Crowd
{
    private const UPGRADE =
        "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            . "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";

    /** @var list<resource> */
    private array $clients = [];

    public function __construct(
        private readonly Server $server,
    ) {}

    /** Resident bytes for each connection that has had its reply, or for each WebSocket at $path. */
    public function idle(int $count, ?string $path = null): array
    {
        $this->join(100, $path); // The first ones pay for what all share.
        $before = $this->server->process->resident();
        $this->join($count, $path);
        return ['resident' => ($this->server->process->resident() - $before) / $count];
    }

    /** The server's CPU time for one message to all. */
    public function broadcast(int $count, string $path, int $messages): array
    {
        $this->join($count, $path);
        $before = $this->server->process->cpu();
        for ($number = 0; $number < $messages; ++$number) {
            $text = str_pad("{$number}", 100, 'x');
            self::expect($this->ask('/publish?' . $text), 'HTTP/1.1 200');
            // The last first, so that the server does not have to wake a reader for each.
            foreach (array_reverse($this->clients) as $client) {
                self::expect($client, "\x81\x64{$text}");
            }
        }
        return ['ns' => ($this->server->process->cpu() - $before) / $messages];
    }

    /** The server's CPU time for a request, when each client sends $depth of them in one write. */
    public function pipeline(int $count, int $depth, int $rounds): array
    {
        $this->join($count, null);
        $requests = str_repeat("GET / HTTP/1.1\r\nHost: bench\r\n\r\n", $depth);
        $isWhole = static fn(string $got): bool => substr_count($got, "\r\n\r\nHello, world!\n") === $depth;
        return ['ns' => $this->converse($requests, $isWhole, $rounds) / $depth];
    }

    /** The server's CPU time to send back a WebSocket's message of $bytes. */
    public function echo(int $count, string $path, int $bytes, int $rounds): array
    {
        $this->join($count, $path);
        $text = str_repeat('x', $bytes);
        $length = static fn(int $mask) => $bytes < 126 ? pack('C', $mask | $bytes) : pack('Cn', $mask | 126, $bytes);
        $reply = "\x81{$length(0)}{$text}";
        $frame = "\x81{$length(0x80)}mask" . ($text ^ str_repeat('mask', $bytes));
        return ['ns' => $this->converse($frame, static fn(string $got): bool => $got === $reply, $rounds)];
    }

    /** The 99th percentile of a request's time, connecting included, while others spin. */
    public function latencyBesideHogs(int $hogs, int $requests): array
    {
        $this->clients = array_map(fn() => $this->ask('/spin'), range(1, $hogs));
        usleep(500_000);
        for ($times = []; \count($times) < $requests; usleep(random_int(0, 20_000))) {
            $start = hrtime(true);
            self::expect($this->ask('/'), 'HTTP/1.1 200');
            $times[] = hrtime(true) - $start;
        }
        $this->clients = [];
        return ['p99' => Load::p99($times)];
    }

    /** Returns the server's CPU time for one exchange. In each round all the clients write, and then all read. */
    private function converse(string $message, \Closure $isWhole, int $rounds): float
    {
        $before = $this->server->process->cpu();
        for ($round = 0; $round < $rounds; ++$round) {
            foreach ($this->clients as $client) {
                fwrite($client, $message);
            }
            foreach (array_reverse($this->clients) as $client) {
                for ($got = ''; !$isWhole($got);) {
                    $piece = (string) fread($client, 1 << 17);
                    $got .= $piece !== '' ? $piece : throw new \RuntimeException("Wrong reply: {$got}");
                }
            }
        }
        return ($this->server->process->cpu() - $before) / ($rounds * \count($this->clients));
    }

    private function join(int $count, ?string $path): void
    {
        for (; $count > 0; --$count) {
            $this->clients[] = $client = $path === null ? $this->ask('/') : $this->ask($path, self::UPGRADE);
            self::expect($client, $path === null ? 'HTTP/1.1 200' : 'HTTP/1.1 101');
        }
        $this->server->process->waitUntilIdle();
    }

    /** @return resource */
    private function ask(string $target, string $headers = ''): mixed
    {
        $client = @stream_socket_client("tcp://{$this->server->address}")
        ?: throw new \RuntimeException('No connection');
        stream_set_read_buffer($client, 0);
        fwrite($client, "GET {$target} HTTP/1.1\r\nHost: bench\r\n{$headers}\r\n");
        return $client;
    }

    /** @param resource $client */
    private static function expect(mixed $client, string $start): void
    {
        $got = (string) fread($client, 1024);
        if (!str_starts_with($got, $start)) {
            throw new \RuntimeException("Wrong reply: {$got}");
        }
    }
}
