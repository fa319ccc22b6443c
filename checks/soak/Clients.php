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
        '/missing' => '/^404 Not Found\n$/D',
    ];

    public int $replies = 0;

    public function __construct(
        private readonly string $address,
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
        @fwrite($connection, str_repeat("GET / HTTP/1.1\r\n\r\n", random_int(0, 200)));
        phasync::sleep(random_int(0, 30) / 1000);
        socket_set_option(socket_import_stream($connection), SOL_SOCKET, SO_LINGER, ['l_onoff' => 1, 'l_linger' => 0]);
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
        $connection = self::ask($this->connect(), '/sleep?ms=12000');
        if (stream_socket_recvfrom(phasync::readable($connection, 60), 1, STREAM_PEEK) !== '') {
            $this->expect($connection, '/^200 Slept for 12000 ms\n$/D');
        }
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
        phasync::sleep(5);
    }

    private function connect(): mixed
    {
        $connection = stream_socket_client("tcp://{$this->address}", timeout: 30)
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
            throw new RuntimeException("Expected {$pattern}, got " . json_encode($reply));
        }
        $this->replies++;
        return !str_contains($head, 'Connection: close');
    }
}
