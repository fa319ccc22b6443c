<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/**
 * The screen of `phasync top`, from two looks at the workers.
 *
 * @internal
 * @psalm-type Asked = array{server: int, process: int, answer: ?array<array-key, mixed>}
 * @psalm-type Look = array{
 *     worker: int, urls: list<string>, time: float, http: array<string, int>,
 *     stats: array{coroutines: array<string, int>, cpu_seconds: float, blocked_seconds: float, lag_seconds: float, memory_bytes: int},
 *     scopes: array<array-key, array{cpu_seconds: float}>,
 *     requests: list<array{name: string, seconds: float, state: string, frame: ?array{file: string, line: int, call: string}}>,
 * }
 */
final class Top
{
    private const WORKER = '%7s %6s %5s %8s %7s %7s %7s %6s %6s %10s %8s';
    private const MAX_BURNERS = 5;

    /** @var array<int, Look> the last answer of each process */
    private array $last = [];

    /** @var array<array-key, float> the share of a core, by name */
    private array $burners = [];

    /** @var list<array{bool, float, string}> whether each uses the CPU, its age, and its line */
    private array $requests = [];

    /** What the kernel says of one that does not answer. */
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
     * @param list<Asked> $workers
     * @return list<string>
     */
    public function lines(array $workers): array
    {
        $this->burners = [];
        $this->requests = [];
        $rows = $titles = [];
        foreach ($workers as ['server' => $server, 'process' => $process, 'answer' => $look]) {
            /** @var ?Look $look */
            $titles[$server] = $look === null
                ? $titles[$server] ?? "Server {$server}"
                : "Server {$server} on " . implode(', ', $look['urls']);
            $rows[$server][] = $look === null
                ? sprintf('%7d %s', $process, self::silence($process))
                : $this->row($process, $look);
        }
        $lines = [];
        foreach ($rows as $server => $ofServer) {
            $head = [
                'PID',
                'WORKER',
                'CPU',
                'BLOCKED',
                'LAG',
                'REQ/S',
                'RUNNING',
                'QUEUED',
                'CONNS',
                'COROUTINES',
                'MEMORY',
            ];
            $lines = [...$lines, $titles[$server], vsprintf(self::WORKER, $head), ...$ofServer, ''];
        }
        /** @var array<array-key, float> $burners */
        $burners = $this->burners;
        arsort($burners);
        $lines[] = '    CPU  SCOPE';
        foreach (\array_slice($burners, 0, self::MAX_BURNERS, preserve_keys: true) as $name => $share) {
            $lines[] = sprintf('%6.1F%%  %s', 100 * $share, $name);
        }
        /** @var list<array{bool, float, string}> $requests */
        $requests = $this->requests;
        rsort($requests);
        $lines = [
            ...$lines,
            '',
            sprintf('%7s %9s  %-30s %s', 'PID', 'AGE', 'REQUEST', 'STATE'),
            ...array_map(static fn(array $request): string => $request[2], $requests),
        ];
        return array_map(static fn(string $line): string => self::plain(strtr($line, "\n", ' ')), $lines);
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
                $this->burners[$name] = ($this->burners[$name] ?? 0.0) + $share;
            }
        }
        foreach ($now['requests'] as ['name' => $name, 'seconds' => $age, 'state' => $state, 'frame' => $frame]) {
            $place = $frame === null ? '' : ", in {$frame['call']} at {$frame['file']}:{$frame['line']}";
            $line = sprintf('%7d %7.1F s  %-30s %s%s', $process, $age, $name, $state, $place);
            $this->requests[] = [!str_starts_with($state, 'waiting'), $age, $line];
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
