<?php

// The programs of this folder are plain blocking PHP. This is all that differs between the runtimes under them.

declare(strict_types=1);

namespace bench\blocking;

require __DIR__ . '/../support.php';

function run(\Closure $main): void
{
    if (\extension_loaded('phasync')) {
        \phasync::run($main);
    } elseif (\extension_loaded('swoole')) {
        \Swoole\Coroutine::set(['hook_flags' => SWOOLE_HOOK_ALL]);
        \Swoole\Coroutine\run($main);
    } else {
        (new \Fiber($main))->start();
    }
}

/** Starts a coroutine, with a scope of its own where there are scopes. */
function spawn(\Closure $fn): void
{
    \extension_loaded('phasync') ? \phasync::go(static fn() => \phasync::scope($fn)) : \Swoole\Coroutine::create($fn);
}

/** Runs $fn(0) to $fn($count - 1) concurrently, and returns the sum of their results. */
function concurrently(int $count, \Closure $fn): int
{
    $isOurs = \extension_loaded('phasync');
    $group = $isOurs ? \phasync::waitGroup() : new \Swoole\Coroutine\WaitGroup();
    $group->add($count);
    $results = [];
    for ($index = 0; $index < $count; ++$index) {
        spawn(static function () use ($fn, $index, $group, &$results): void {
            $results[$index] = $fn($index);
            $group->done();
        });
    }
    $isOurs ? $group->await() : $group->wait();
    return array_sum($results);
}
