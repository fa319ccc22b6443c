<?php

declare(strict_types=1);

namespace bench\revolt;

use Revolt\EventLoop;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/autoload.php';

/** By defer(): with queue(), streams and timers would get no turn. */
function switches(int $count, int $coroutines): array
{
    $turns = 0;
    $cost = null;
    $start = 0.0;
    $body = static function () use ($count, &$turns, &$start, &$cost): void {
        $suspension = EventLoop::getSuspension();
        $resume = $suspension->resume(...);
        do {
            EventLoop::defer($resume);
            $suspension->suspend();
        } while (++$turns < $count);
        $cost ??= cost($start, $count);
    };
    array_map(static fn() => EventLoop::queue($body), range(1, $coroutines));
    EventLoop::queue(static function () use (&$start): void {
        $start = cpu();
    });
    EventLoop::run();
    expect($count + $coroutines - 1, $turns, 'Turns');
    return $cost;
}

/** Revolt runs a closure that never suspends on a Fiber that it has already. Batches keep its queue in the cache. */
function spawn(int $count): array
{
    $ran = 0;
    $body = static function () use (&$ran): void {
        ++$ran;
    };
    $start = cpu();
    for ($i = 1; $i <= $count; ++$i) {
        EventLoop::queue($body);
        if (($i % 1000) === 0 || $i === $count) {
            EventLoop::run();
        }
    }
    expect($count, $ran, 'Closures');
    return cost($start, $count);
}

main(__NAMESPACE__);
