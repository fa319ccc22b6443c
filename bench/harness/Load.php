<?php

declare(strict_types=1);

namespace bench;

/** What the clients of a load have seen: replies a second, and the 99th percentile of latency in nanoseconds. */
final class Load
{
    /** From the report of `wrk --latency`. */
    public static function ofWrk(string $report): array
    {
        if (preg_match('~99%\s+([\d.]+)([a-z]+).*Requests/sec:\s+([\d.]+)~s', $report, $found) !== 1) {
            throw new \RuntimeException("No latency in: {$report}");
        }
        $unit = ['us' => 1e3, 'ms' => 1e6, 's' => 1e9, 'm' => 60e9][$found[2]];
        return ['rate' => (float) $found[3], 'p99' => (float) $found[1] * $unit];
    }

    /**
     * Only the log of h2load has the time of each request.
     *
     * @param \Closure(string): void $run Runs h2load with this option, and throws if a reply was wrong.
     */
    public static function ofH2load(\Closure $run): array
    {
        $log = tempnam('/dev/shm', 'phasync');
        try {
            $run("--log-file={$log}");
            $lines = file($log);
        } finally {
            unlink($log);
        }
        [$first, $last, $times] = [PHP_INT_MAX, 0, []];
        foreach ($lines as $line) {
            [$start, , $times[]] = sscanf($line, '%d %d %d');
            [$first, $last] = [min($first, $start), max($last, $start + end($times))];
        }
        return ['rate' => (1e6 * \count($times)) / ($last - $first), 'p99' => 1e3 * self::p99($times)];
    }

    /** @param non-empty-list<int> $times */
    public static function p99(array $times): int
    {
        sort($times);
        return $times[(int) ceil(0.99 * \count($times)) - 1];
    }
}
