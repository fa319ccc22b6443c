<?php

declare(strict_types=1);

namespace phasync\soak;

use phasync;
use RuntimeException;

/** The kinds of client, good and bad. Each method is one visit, and throws if the server answers wrongly. */
final class Clients
{
    private const ROUTES = [
        '/' => '/^200 Hello, world!\n$/D',
        '/sleep?ms=3' => '/^200 Slept for 3 ms\n$/D',
        '/spin?ms=0' => '/^200 Spun for 0 ms, \d+ rounds\n$/D',
        '/throw' => '/^500 Internal Server Error\n$/D',
        '/file' => '/^200 MIT License\n/',
        '/missing' => '/^404 Not Found\n$/D',
    ];

    public function __construct(
        private readonly Server $server,
    ) {}

    public function keepAlive(): void
    {
        $connection = $this->connect();
        for ($open = true, $left = random_int(1, 20); $open && $left > 0; $left--) {
            $path = array_rand(self::ROUTES);
            $open = $this->expect(self::ask($connection, $path), self::ROUTES[$path]);
        }
    }

    public function hog(): void
    {
        $this->expect(self::ask($this->connect(), '/spin?ms=150'), '/^200 Spun for 150 ms, \d+ rounds\n$/D');
        phasync::sleep(0.6);
    }

    /** Leaves with a reset while the server is asleep in its request, or writing replies that nobody reads. */
    public function reset(): void
    {
        $connection = self::ask($this->connect(), '/sleep?ms=20');
        @fwrite($connection, str_repeat("GET / HTTP/1.1\r\nHost: soak\r\n\r\n", random_int(0, 200)));
        phasync::sleep(random_int(0, 30) / 1000);
        socket_set_option(socket_import_stream($connection), SOL_SOCKET, SO_LINGER, ['l_onoff' => 1, 'l_linger' => 0]);
    }

    /** Leaves while the script is asleep, or before it has sent all of its body. */
    public function leave(): void
    {
        $connection = self::ask($this->connect(), '/sleep?ms=20');
        fwrite($upload = $this->connect(), "POST /notes HTTP/1.1\r\nHost: soak\r\nContent-Length: 99999\r\n\r\nuser=");
        phasync::sleep(random_int(0, 30) / 1000);
        fclose($connection);
        fclose($upload);
    }

    public function stall(): void
    {
        $connection = $this->connect();
        fwrite($connection, 'GET / HT');
        $this->expect($connection, '/^408 /');
    }

    /** Outlasts a reload's time to drain, so that the server cancels it. */
    public function outstay(): void
    {
        $this->expect(self::ask($this->connect(), '/sleep?ms=6000'), '/^200 Slept for 6000 ms\n$|^503 /D');
    }

    public function upload(): void
    {
        $data = random_bytes(random_int(1, 300_000));
        $body = "--b\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\n{$data}\r\n--b--";
        $head = "POST /upload HTTP/1.1\r\nHost: soak\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: ";
        fwrite($connection = $this->connect(), $head . strlen($body) . "\r\n\r\n{$body}");
        $this->expect($connection, '/^200 ' . md5($data) . '$/D');
        phasync::sleep(0.05);
    }

    /** Hears its own message come back through a topic, unless a reload closes the socket first. */
    public function websocket(): void
    {
        $connection = $this->connect();
        fwrite($connection, "GET /socket HTTP/1.1\r\nHost: soak\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n");
        fwrite($connection, "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
        $this->expect($connection, '/^101 $/D');
        @fwrite($connection, "\x81\x90\0\0\0\0" . ($own = bin2hex(random_bytes(8))));
        do {
            $head = (string) stream_get_contents($connection, 2);
            $text = strlen($head) === 2
                ? stream_get_contents($connection, ord($head[1]))
                : throw new RuntimeException("{$this->server->name} has cut a WebSocket");
        } while ($text !== $own && $text !== "\x03\xe9");
        phasync::sleep(0.02);
    }

    /** Leaves in the middle of an event stream. */
    public function events(): void
    {
        $this->expect($connection = self::ask($this->connect(), '/events'), '/^200 $/D');
        phasync::sleep(random_int(0, 200) / 1000);
        fclose($connection);
    }

    public function http2(): void
    {
        $load = without_descriptors('h2load', '-n200', '-c2', '-m20', "http://{$this->server->address}/sleep?ms=1");
        $report = (string) shell_exec('exec ' . implode(' ', array_map(escapeshellarg(...), $load)));
        // A reload tells it to go away, and it does not connect again.
        if (preg_match('/status codes: (\d+) 2xx, 0 3xx, 0 4xx, 0 5xx/', $report, $found) !== 1) {
            throw new RuntimeException($report);
        }
        $this->server->replies += (int) $found[1];
        phasync::sleep(0.5);
    }

    /** More at once than the workers have descriptors. Those who had to wait are served too. */
    public function crowd(): void
    {
        $size = Server::WORKERS * Server::OPEN_FILES * 2;
        phasync::run(function () use ($size): void {
            for ($count = 0; $count < $size; $count++) {
                phasync::go(fn(): bool => $this->expect(
                    self::ask($this->connect(), '/sleep?ms=900'),
                    '/^200 Slept for 900/',
                ));
            }
        });
        phasync::sleep(1);
    }

    private function connect(): mixed
    {
        $connection = stream_socket_client("tcp://{$this->server->address}", timeout: 30)
        ?: throw new RuntimeException('Refused');
        stream_set_timeout($connection, 60);
        return $connection;
    }

    private static function ask(mixed $connection, string $path): mixed
    {
        fwrite($connection, "GET {$path} HTTP/1.1\r\nHost: soak\r\n\r\n");
        return $connection;
    }

    /** Returns whether the connection stays open. */
    private function expect(mixed $connection, string $pattern): bool
    {
        $head = (string) stream_get_line($connection, 4096, "\r\n\r\n");
        $length = (int) (explode('Content-Length: ', $head)[1] ?? 0);
        $reply = substr($head, 9, 4) . stream_get_contents($connection, $length);
        if (preg_match($pattern, $reply) !== 1) {
            $state = array_intersect_key(stream_get_meta_data($connection), ['timed_out' => 0, 'eof' => 0]);
            throw new RuntimeException("Expected {$pattern}, got " . json_encode(['reply' => $reply, ...$state]));
        }
        $this->server->replies++;
        return !str_contains($head, 'Connection: close');
    }
}
