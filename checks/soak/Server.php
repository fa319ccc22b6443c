<?php

declare(strict_types=1);

namespace phasync\soak;

use phasync;
use RuntimeException;

/** `phasync serve` in its own processes, and what they hold. */
final class Server
{
    public const WORKERS = 2;
    public const OPEN_FILES = 200;

    public readonly string $address;
    private readonly int $pid;
    private readonly mixed $process;
    private readonly mixed $log;

    public function __construct()
    {
        $root = dirname(__DIR__, 2);
        $php = [PHP_BINARY, '-d', "extension={$root}/modules/phasync.so", '-d', 'display_errors=stderr'];
        $limited = ['sh', '-c', 'ulimit -n ' . self::OPEN_FILES . ' && exec "$@"', 'sh'];
        $flags = ['--listen', '0', '--workers', (string) self::WORKERS];
        $command = [...$limited, ...$php, "{$root}/php/bin/phasync", 'serve', __DIR__ . '/app.php', ...$flags];
        $this->log = tmpfile();
        $pipes = [];
        $this->process = proc_open($command, [1 => ['pipe', 'w'], 2 => $this->log], $pipes);
        $this->pid = proc_get_status($this->process)['pid'];
        $this->address = explode('http://', trim((string) fgets($pipes[1])))[1] ?? throw new RuntimeException(
            'No server',
        );
    }

    /** Replaces the workers, and returns once the old ones have gone. */
    public function reload(): void
    {
        $old = $this->workers();
        posix_kill($this->pid, SIGHUP);
        phasync::run(function () use ($old): void {
            while (array_intersect($old, $this->workers()) !== [] || count($this->workers()) < self::WORKERS) {
                phasync::sleep(0.1);
            }
        }, timeout: 60);
    }

    /** @return array<int, array<string, int>> by process id */
    public function holdings(): array
    {
        $holdings = [];
        foreach ([$this->pid, ...$this->workers()] as $pid) {
            $status = file_get_contents("/proc/{$pid}/status");
            $holdings[$pid] = [
                'resident kilobytes' => (int) explode('RssAnon:', $status)[1],
                'descriptors' => count(glob("/proc/{$pid}/fd/*")),
                'threads' => (int) explode('Threads:', $status)[1],
            ];
        }
        foreach ($this->inUse() as $pid => $kilobytes) {
            $holdings[$pid]['kilobytes in use'] = $kilobytes;
        }
        return $holdings;
    }

    /** @return array<int, int> the kilobytes of each worker. Any of them may take a connection */
    private function inUse(): array
    {
        for ($found = [], $tries = 0; count($found) < self::WORKERS; $tries++) {
            $tries < 200 || throw new RuntimeException('A worker takes no connection');
            foreach (fetch_all("http://{$this->address}", array_fill(0, 8, '/memory')) as $reply) {
                $found += json_decode($reply[2], true);
            }
        }
        return $found;
    }

    /** @return list<string> what went wrong, by its exit code and its log */
    public function stop(): array
    {
        posix_kill($this->pid, SIGTERM);
        $status = proc_close($this->process);
        rewind($this->log);
        $log = explode("\n", stream_get_contents($this->log));
        $ofOutage = 'SQLSTATE\\[\\w+\\].* (2002|2006|2013|1053|1927|1317)\\b|^ *(#\\d+ |\\[stacktrace\\]|"} *$)';
        $expected = "/^$|{$ofOutage}|Cannot accept connections for now|on purpose/";
        $lines = preg_grep($expected, $log, PREG_GREP_INVERT);
        return [...array_unique($lines), ...($status === 0 ? [] : ["The server ended with {$status}"])];
    }

    /** @return list<int> */
    private function workers(): array
    {
        return children_of($this->pid);
    }
}
