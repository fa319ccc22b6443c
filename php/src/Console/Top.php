<?php

declare(strict_types=1);

namespace phasync\Console;

/**
 * The screen of `phasync top`, from two looks at the workers.
 *
 * @internal
 * @psalm-type Asked = array{server: int, process: int, answer: ?array<array-key, mixed>}
 * @psalm-type Look = array{
 *     worker: int, urls: list<string>, time: float, boots: list<string>, http: array<string, int>,
 *     stats: array{coroutines: array<string, int>, cpu_seconds: float, blocked_seconds: float, lag_seconds: float, memory_bytes: int},
 *     scopes: array<array-key, array{cpu_seconds: float}>,
 *     requests: list<array{name: string, seconds: float, state: string, frame: ?array{file: string, line: int, call: string}}>,
 * }
 */
final class Top
{
    private const WORKER = '%7s %6s %4s %7s %6s %6s %7s %6s %5s %10s %6s';
    private const HEAD = 'PID WORKER CPU BLOCKED LAG REQ/S RUNNING QUEUED CONNS COROUTINES MEMORY';
    private const MAX_SCOPES = 5;

    /** The column at which the name of a request starts. */
    private const INDENT = 19;

    /** @var array<int, Look> the last answer of each process */
    private array $last = [];

    /** @var array<array-key, float> the share of a core, by name */
    private array $shares = [];

    /** @var list<array{bool, float, string, string}> whether each uses the CPU, its age, its line, and where it is */
    private array $requests = [];

    /** Says why a process does not answer, by its state in the kernel. */
    public static function silence(int $process): string
    {
        return 'does not answer: ' . match (substr(
            (string) strrchr((string) @file_get_contents("/proc/{$process}/stat"), ')'),
            2,
            1,
        )) {
            'R' => 'it is busy in a function of PHP or of an extension',
            'S', 'D' => 'it is in a call that blocks',
            'T', 't' => 'it is stopped',
            default => 'it has ended',
        };
    }

    /** Names come from clients, and must not steer the terminal. */
    public static function plain(string $text): string
    {
        return (string) preg_replace('/[^\P{Cc}\n]/u', "\u{fffd}", $text);
    }

    /**
     * Returns $height lines at most, of $width characters at most.
     *
     * @param list<Asked> $workers
     * @return list<string>
     */
    public function lines(array $workers, int $width = PHP_INT_MAX, int $height = PHP_INT_MAX): array
    {
        $this->shares = [];
        $this->requests = [];
        $rows = $titles = $boots = [];
        foreach ($workers as ['server' => $server, 'process' => $process, 'answer' => $look]) {
            /** @var ?Look $look */
            $titles[$server] = $look === null
                ? $titles[$server] ?? "Server {$server}"
                : "Server {$server} on " . implode(', ', $look['urls']);
            $boots[$server] = [...($boots[$server] ?? []), ...($look['boots'] ?? [])];
            $rows[$server][] = $look === null
                ? sprintf('%7d %s', $process, self::silence($process))
                : $this->row($process, $look);
        }
        $lines = [];
        foreach ($rows as $server => $ofServer) {
            $lines = [
                ...$lines,
                $titles[$server],
                vsprintf(self::WORKER, explode(' ', self::HEAD)),
                ...$ofServer,
                ...array_unique($boots[$server]),
                '',
            ];
        }
        // Many workers must leave room for the requests.
        $lines = [...self::firstOf(\array_slice($lines, 0, -1), max(3, intdiv($height, 2))), ''];
        /** @var array<array-key, float> $shares */
        $shares = $this->shares;
        arsort($shares);
        $lines[] = '    CPU  SCOPE';
        foreach (\array_slice($shares, 0, self::MAX_SCOPES, preserve_keys: true) as $name => $share) {
            $lines[] = sprintf('%6.1F%%  %s', 100 * $share, $name);
        }
        /** @var list<array{bool, float, string, string}> $requests */
        $requests = $this->requests;
        rsort($requests);
        $lines = [...$lines, '', sprintf('%7s %9s  %-30s %s', 'PID', 'AGE', 'REQUEST', 'STATE')];
        foreach ($requests as [2 => $line, 3 => $place]) {
            array_push($lines, ...self::request($line, $place, $width));
        }
        return array_map(
            static fn(string $line): string => implode('', \array_slice(self::characters($line), 0, $width)),
            self::firstOf($lines, $height),
        );
    }

    /** @return list<string> one line, or two where the place would be cut off */
    private static function request(string $line, string $place, int $width): array
    {
        $whole = $place === '' ? $line : "{$line}, {$place}";
        if (\count(self::characters($whole)) <= $width) {
            return [$whole];
        }
        // The padding of the name goes first. Of the place, the end matters most: the file's name and the line.
        $line = substr($line, 0, self::INDENT) . (string) preg_replace('/  +/', '  ', substr($line, self::INDENT));
        $characters = self::characters($place);
        $room = max(2, $width - self::INDENT);
        if (\count($characters) > $room) {
            $place = '…' . implode('', \array_slice($characters, 1 - $room));
        }
        return $place === '' ? [$line] : [$line, str_repeat(' ', self::INDENT) . $place];
    }

    /**
     * @param list<string> $lines
     * @return list<string> $count lines at most, the last of which says how many are left out
     */
    private static function firstOf(array $lines, int $count): array
    {
        if (\count($lines) <= $count) {
            return $lines;
        }
        return [...\array_slice($lines, 0, $count - 1), '    and ' . (\count($lines) - $count + 1) . ' more lines'];
    }

    /** @return list<string> */
    private static function characters(string $line): array
    {
        $found = [];
        preg_match_all('/./u', self::plain(strtr($line, "\n", ' ')), $found);
        return array_values($found[0] ?? []);
    }

    /** @param Look $now */
    private function row(int $process, array $now): string
    {
        $then = $this->last[$process] ?? $now;
        $this->last[$process] = $now;
        $seconds = max(1e-3, $now['time'] - $then['time']);
        foreach ($now['scopes'] as $name => ['cpu_seconds' => $cpu]) {
            $share = ($cpu - ($then['scopes'][$name]['cpu_seconds'] ?? 0.0)) / $seconds;
            if ($share >= 0.0005) {
                $this->shares[$name] = ($this->shares[$name] ?? 0.0) + $share;
            }
        }
        foreach ($now['requests'] as ['name' => $name, 'seconds' => $age, 'state' => $state, 'frame' => $frame]) {
            $place = $frame === null ? '' : "in {$frame['call']} at {$frame['file']}:{$frame['line']}";
            $line = sprintf('%7d %7.1F s  %-30s %s', $process, $age, $name, $state);
            $this->requests[] = [!str_starts_with($state, 'waiting'), $age, $line, $place];
        }
        [$stats, $before] = [$now['stats'], $then['stats']];
        return vsprintf(self::WORKER, [
            $process,
            $now['worker'],
            round((100 * ($stats['cpu_seconds'] - $before['cpu_seconds'])) / $seconds) . '%',
            round((100 * ($stats['blocked_seconds'] - $before['blocked_seconds'])) / $seconds) . '%',
            round(1000 * $stats['lag_seconds']) . ' ms',
            round(($now['http']['requests'] - $then['http']['requests']) / $seconds),
            $now['http']['running'] + $now['http']['long_lived'],
            $now['http']['queued'],
            $now['http']['connections'],
            array_sum($stats['coroutines']),
            sprintf('%.1FM', $stats['memory_bytes'] / (1 << 20)),
        ]);
    }
}
