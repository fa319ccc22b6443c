<?php

declare(strict_types=1);

/** What a job does, in either framework. It notes its start and its end in Redis. */
function work(string $name, Redis $redis): void
{
    $queue = getenv('APP_QUEUE');
    $tries = $redis->hIncrBy("{$queue}:started", $name, 1);
    match (true) {
        $name === 'sleeps' => sleep(100),
        $name === 'spins' => array_map(static function (): never {
            while (true) {
                hrtime();
            }
        }, [1]),
        $name === 'waits' => $redis->blPop(["{$queue}:gate"], 30),
        $name === 'exits' && $tries === 1 => exit(3),
        $name === 'exhausts' && $tries === 1 => ini_set('memory_limit', '32M') . str_repeat('x', 64 << 20),
        default => usleep(1000),
    };
    $redis->hIncrBy("{$queue}:done", $name, 1);
}

/**
 * @param list<string> $words each the name of a job, or a number of jobs
 * @return list<string>
 */
function names(array $words): array
{
    $expand = static fn(string $word): array => is_numeric($word) ? range(1, (int) $word) : [$word];
    return array_map(strval(...), array_merge(...array_map($expand, $words)));
}
