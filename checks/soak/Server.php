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
    /** How many right replies it has given. */
    public int $replies = 0;
    /** How many errors it has given since the database was away. */
    public int $excused = 0;

    private readonly int $pid;
    private readonly mixed $process;
    private readonly mixed $log;

    /** @param string $expected matches the lines that its log may have */
    public function __construct(
        public readonly string $name,
        private readonly string $expected,
        string ...$arguments,
    ) {
        $root = dirname(__DIR__, 2);
        $module = getenv('MODULE') ?: "{$root}/modules/phasync.so";
        $php = [PHP_BINARY, "-dextension={$module}", '-ddisplay_errors=stderr', '-dffi.enable=1'];
        // malloc counts the freed blocks in its threads' caches as handed out.
        $limit = 'ulimit -n ' . self::OPEN_FILES . ' && GLIBC_TUNABLES=glibc.malloc.tcache_count=0 exec "$@"';
        $flags = ['--listen=0', '--workers=' . self::WORKERS, '--header-timeout=2'];
        $command = ['sh', '-c', $limit, 'sh', ...$php, "{$root}/php/bin/phasync", 'serve', ...$arguments, ...$flags];
        $this->log = tmpfile();
        $pipes = [];
        $this->process = proc_open(without_descriptors(...$command), [1 => $this->log, 2 => $this->log], $pipes);
        $this->pid = proc_get_status($this->process)['pid'];
        $found = [];
        wait_until(function () use (&$found): bool {
            is_running($this->pid) || throw new RuntimeException("{$this->name} did not start: {$this->log()}");
            return preg_match('~Listening on http://(\S+)\n~', $this->log(), $found) === 1;
        });
        $this->address = $found[1];
    }

    /** Returns the reply. A wrong one throws, with its status as the code. */
    public function expect(string $target, array $options, int $status, string $pattern): array
    {
        $reply = fetch("http://{$this->address}", $target, $options);
        if ($reply[0] !== $status || preg_match($pattern, $reply[2]) !== 1) {
            $body = json_encode(substr($reply[2], 0, 300), JSON_INVALID_UTF8_SUBSTITUTE);
            throw new RuntimeException("Expected {$status} {$pattern}, got {$reply[0]} {$body}", $reply[0]);
        }
        $this->replies++;
        return $reply;
    }

    /** Has more requests run at once than the load will, so that the workers' pools reach their full size. */
    public function warmUp(string $target, int $count): void
    {
        phasync::all(array_fill(0, $count, fn(): array => $this->expect($target, [], 200, '~.~')));
    }

    /** Replaces the workers and the jobs, and returns once the old ones have gone. */
    public function reload(): void
    {
        $old = $this->leaves();
        posix_kill($this->pid, SIGHUP);
        phasync::run(static function () use ($old): void {
            while (array_filter($old, is_running(...)) !== []) {
                phasync::sleep(0.25);
            }
        }, timeout: 60);
    }

    /** @return list<int> the ids of all its processes, the supervisor first */
    public function processes(): array
    {
        return [$this->pid, ...self::descendants($this->pid)];
    }

    /** @return array<string, int> */
    public function holdings(): array
    {
        $status = static fn(int $pid, string $name): int => (int) explode(
            "{$name}:",
            file_get_contents("/proc/{$pid}/status"),
        )[1];
        $holdings = ['heap' => 0, 'malloc' => 0, 'descriptors' => 0, 'threads' => 0];
        foreach ($this->processes() as $pid) {
            $holdings['descriptors'] += open_files($pid);
            $holdings['threads'] += $status($pid, 'Threads');
        }
        foreach ($this->connectToEachWorker() as $connection) {
            $probes = array_map(static fn(): array => self::probe($connection), range(1, 3));
            $holdings['heap'] += min(array_column($probes, 'heap'));
            $holdings['malloc'] += min(array_column($probes, 'malloc'));
        }
        // No code of the application runs in the supervisor, so its allocators cannot be asked.
        return $holdings + ['supervisor' => $status($this->pid, 'RssAnon') << 10];
    }

    public function log(): string
    {
        return file_get_contents(stream_get_meta_data($this->log)['uri']);
    }

    /** @return list<string> what went wrong, by its exit code and its log */
    public function stop(): array
    {
        posix_kill($this->pid, SIGTERM);
        $status = proc_close($this->process);
        $lines = preg_grep(
            "~^\$|^Listening on|pages run as root|{$this->expected}~",
            explode("\n", $this->log()),
            PREG_GREP_INVERT,
        );
        $problems = [
            ...array_slice(array_unique($lines), 0, 20),
            ...($status === 0 ? [] : ["it ended with {$status}"]),
        ];
        return array_map(fn(string $line): string => "{$this->name}: {$line}", $problems);
    }

    /** @return array<int, resource> */
    public function connectToEachWorker(): array
    {
        for ($found = [], $tries = 0; count($found) < self::WORKERS; $tries++) {
            $tries < 200 || throw new RuntimeException("A worker of {$this->name} takes no connection");
            foreach (array_map(fn(): mixed => connect("tcp://{$this->address}"), range(1, 4)) as $connection) {
                $found[self::probe($connection)['worker']] ??= $connection;
            }
        }
        return $found;
    }

    /** @return array<string, int> see memory.php */
    private static function probe(mixed $connection): array
    {
        $reply = reply(ask($connection, '/memory.php'));
        return json_decode(substr($reply, 4), true) ?? throw new RuntimeException("No figures in {$reply}");
    }

    /** @return list<int> the workers, and the processes that run the copies of its job */
    private function leaves(): array
    {
        return array_filter(self::descendants($this->pid), static fn(int $pid): bool => children_of($pid) === []);
    }

    /** @return list<int> */
    private static function descendants(int $pid): array
    {
        $children = children_of($pid);
        return array_merge($children, ...array_map(self::descendants(...), $children));
    }
}
