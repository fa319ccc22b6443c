<?php

declare(strict_types=1);

namespace phasync\Console;

/**
 * Where each serving process has its socket, named SERVER-PROCESS-NUMBER. Only its owner may enter, which is all the
 * protection that the sockets have.
 *
 * @internal
 */
final class ControlDirectory
{
    /** The bytes that a socket's path may have, less room for its name. */
    private const MAX_PATH = 107 - 24;
    private const REFUSED = 111;

    public readonly string $path;

    public function __construct(?string $path)
    {
        $path ??= sys_get_temp_dir() . '/phasync-' . self::user();
        // The application may change the working directory.
        $this->path = rtrim(str_starts_with($path, '/') ? $path : (string) getcwd() . "/{$path}", '/');
    }

    /** Throws unless it is there afterwards, and private. */
    public function make(): void
    {
        if (\strlen($this->path) > self::MAX_PATH) {
            throw new \RuntimeException("{$this->path} is too long for sockets: " . self::MAX_PATH . ' bytes at most');
        }
        if (!file_exists($this->path)) {
            @mkdir($this->path, 0o700, recursive: true);
        }
        $this->requirePrivate();
        foreach ($this->sockets(null) as $socket => [, $process]) {
            if (!file_exists("/proc/{$process}")) {
                $this->connect($socket);
            }
        }
    }

    /**
     * Asks each process of a server, or of all. Null for one that has not answered in $seconds.
     *
     * @return list<array{server: int, process: int, answer: ?array<array-key, mixed>}>
     */
    public function ask(string $question, ?int $server, float $seconds): array
    {
        if (!file_exists($this->path)) {
            return [];
        }
        $this->requirePrivate();
        $asked = [];
        foreach ($this->sockets($server) as $socket => [$of, $process]) {
            $connection = $this->connect($socket);
            if ($connection !== null) {
                $asked[] = [
                    $of,
                    $process,
                    $connection !== false && @fwrite($connection, "{$question}\n") ? $connection : null,
                ];
            }
        }
        $deadline = microtime(true) + $seconds;
        $answers = [];
        foreach ($asked as [$of, $process, $connection]) {
            $answer = null;
            if ($connection !== null) {
                stream_set_timeout($connection, 0, (int) (max(0.05, $deadline - microtime(true)) * 1e6));
                $answer = json_decode((string) @stream_get_contents($connection), associative: true);
            }
            $answers[] = ['server' => $of, 'process' => $process, 'answer' => \is_array($answer) ? $answer : null];
        }
        return $answers;
    }

    private static function user(): int
    {
        return \function_exists('posix_geteuid') ? posix_geteuid() : (int) @fileowner('/proc/self/');
    }

    private function requirePrivate(): void
    {
        clearstatcache();
        $status = @lstat($this->path);
        $fault = match (true) {
            $status === false => 'cannot be made',
            ($status['mode'] & 0o170_000) !== 0o040_000 => 'is no directory',
            $status['uid'] !== self::user() => "is another user's",
            ($status['mode'] & 0o077) !== 0 => 'is open to other users, and needs mode 700',
            default => null,
        };
        if ($fault !== null) {
            throw new \RuntimeException("{$this->path} {$fault}. Name another directory with --control");
        }
    }

    /** @return array<string, array{int, int}> the server and the process, by path */
    private function sockets(?int $server): array
    {
        $sockets = [];
        foreach ((array) @scandir($this->path) as $name) {
            $parts = [];
            if (
                preg_match('/^(\d+)-(\d+)-\d+$/D', (string) $name, $parts) === 1
                && ($server ?? (int) $parts[1]) === (int) $parts[1]
            ) {
                $sockets["{$this->path}/{$name}"] = [(int) $parts[1], (int) $parts[2]];
            }
        }
        asort($sockets);
        return $sockets;
    }

    /** @return resource|false|null null if its process has ended. One that was killed has left its socket, which goes now */
    private function connect(string $socket): mixed
    {
        $code = 0;
        $why = '';
        $connection = @stream_socket_client("unix://{$socket}", $code, $why, 0.2);
        if ($connection === false && $code === self::REFUSED && @filetype($socket) === 'socket') {
            @unlink($socket);
        }
        clearstatcache();
        return $connection === false && !file_exists($socket) ? null : $connection;
    }
}
